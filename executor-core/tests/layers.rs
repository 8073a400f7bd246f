//! The core's modules import each other in one direction: each only those above it in `lib.rs`.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// The names that follow `crate::` in a file, or `super::` where that leaves the layer. `depth` is
/// how many modules the file's own is below the crate. Comments may link to anything.
fn imports(source: &str, depth: usize) -> Vec<String> {
    let outside_tests = source.split("mod tests {").next().unwrap_or_default();
    let code = |text: &str| {
        let lines = text.lines().filter_map(|line| line.split("//").next());
        lines.collect::<Vec<_>>().join("\n")
    };
    let leaves_layer = "super::".repeat(depth);
    let name = |rest: &str| {
        let end = rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        rest[..end.unwrap_or(rest.len())].to_owned()
    };
    let mut names = Vec::from_iter(code(source).split("crate::").skip(1).map(name));
    names.extend(code(outside_tests).split(&leaves_layer).skip(1).map(name));
    names
}

#[test]
fn each_module_imports_only_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(root.join("lib.rs")).unwrap();
    let declared = |line| str::split_once(line, "mod ")?.1.strip_suffix(';');
    let layers: Vec<_> = lib.lines().filter_map(declared).collect();

    let (mut allowed, mut forbidden) = (0, Vec::new());
    for entry in WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.is_dir() || path.ends_with("lib.rs") {
            continue;
        }
        let module = path.strip_prefix(&root).unwrap().with_extension("");
        let parts: Vec<_> = module.iter().filter(|it| *it != "mod").collect();
        let layer = layers.iter().position(|it| *it == parts[0]).unwrap();
        for name in imports(&fs::read_to_string(&path).unwrap(), parts.len()) {
            // A name that `lib.rs` re-exports, or a list in braces, could be from any layer.
            match layers[..=layer].contains(&name.as_str()) {
                true => allowed += 1,
                false => forbidden.push(format!("{} imports `{name}`", module.display())),
            }
        }
    }
    assert_eq!(forbidden, [""; 0]);
    assert!(allowed > 0, "no import was found");
}

#[test]
fn every_way_to_name_another_layer_is_seen() {
    let source = "use crate::pool::Shared; // crate::submit
        use crate::{Task, sync};
        fn f() { crate::Stats::new(); super::super::idle::g(); super::sibling(); }";
    assert_eq!(imports(source, 2), ["pool", "", "Stats", "idle"]);
}
