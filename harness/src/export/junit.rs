//! JUnit XML, which most CI systems show as test results.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::text::printable;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    Passed,
    Skipped,
    Failed,
    Error,
}

#[derive(Debug)]
pub(crate) struct Case {
    pub group: String,
    pub name: String,
    pub status: Status,
    pub message: String,
}

/// XML has no way at all to write control characters, or these two.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub(crate) fn report(cases: &[Case]) -> String {
    let count = |status| cases.iter().filter(|case| case.status == status).count();
    let totals = [
        ("tests", cases.len()),
        ("failures", count(Status::Failed)),
        ("errors", count(Status::Error)),
        ("skipped", count(Status::Skipped)),
    ];
    let totals = totals.map(|(name, count)| (name, count.to_string()));
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    let mut write = || {
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites")
            .write_inner_content(|xml| {
                xml.create_element("testsuite")
                    .with_attribute(("name", "poolbench"))
                    .with_attributes(totals.iter().map(|(name, count)| (*name, count.as_str())))
                    .write_inner_content(|xml| cases.iter().try_for_each(|case| case.write(xml)))
                    .map(drop)
            })?;
        io::Result::Ok(())
    };
    write().expect("writing to memory succeeds");
    String::from_utf8(xml.into_inner()).expect("only text was written") + "\n"
}

impl Case {
    fn write(&self, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let message = legal(&self.message);
        let detail = |xml: &mut Writer<Vec<u8>>| {
            let element = xml.create_element(match self.status {
                Status::Passed => "system-out",
                Status::Skipped => "skipped",
                Status::Failed => "failure",
                Status::Error => "error",
            });
            let summary = (self.status != Status::Passed).then_some(("message", message.as_str()));
            let element = element.with_attributes(summary);
            element
                .write_text_content(BytesText::new(&message))
                .map(drop)
        };
        xml.create_element("testcase")
            .with_attribute(("classname", legal(&self.group).as_str()))
            .with_attribute(("name", legal(&self.name).as_str()))
            .write_inner_content(detail)
            .map(drop)
    }
}
