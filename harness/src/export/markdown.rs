//! GitHub's flavour of Markdown.

use itertools::Itertools;

use crate::text::printable;

/// Keeps text from being read as markup, a list, a link or the end of a table's cell.
pub(crate) fn escape(text: &str) -> String {
    // Indented text would be a block of code.
    let text = printable(text.trim_start());
    let marker = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let opens_list = ["- ", "+ ", ". ", ") "]
        .iter()
        .any(|m| marker.starts_with(m));
    let list_marker = opens_list.then_some(text.len() - marker.len());
    let mut escaped = String::new();
    for (index, c) in text.char_indices() {
        let ends_www = c == '.' && escaped.ends_with(['w', 'W']);
        if ends_www || list_marker == Some(index) || r"\`*_[]<>&|#~$!@:".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

pub(crate) fn table(header: &[impl AsRef<str>], rows: impl Iterator<Item = Vec<String>>) -> String {
    let names = header.iter().map(|name| name.as_ref().into()).collect();
    let top = [names, vec!["---".into(); header.len()]];
    let line =
        |cells: Vec<String>| format!("| {} |", cells.iter().map(|cell| escape(cell)).join(" | "));
    top.into_iter().chain(rows).map(line).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_opens_no_list_and_a_figure_stays_as_it_is() {
        let escaped = ["1. api", "- api", "    2) api", "1.16 ms", "-20.0%", "-"].map(escape);
        let expected = [r"1\. api", r"\- api", r"2\) api", "1.16 ms", "-20.0%", "-"];
        assert_eq!(escaped, expected);
    }
}
