//! What a place in the code is called: `function@file:line`, or as much of that as is known.

use paradyn_symbols::{Address, Frame};

/// A parallel region or a task, by its outlined function and the call that hands that over.
pub(super) fn of_body(body: &Address, call: Option<&Address>) -> String {
    let own = body.beginning();
    // An outlined function has no exported symbol, but the one that it came from may. After a tail
    // call, though, `call` lies in another function.
    let origin = || {
        let is_fork = |callee: String| callee.starts_with("GOMP_") || callee.starts_with("__kmpc_");
        call.filter(|call| call.imported_callee().is_some_and(is_fork)).map(written_at)
    };
    match (!is_named(&own)).then(origin).flatten() {
        Some(Frame { function, .. }) => label(&Frame { function, ..own }, body),
        None => label(&own, body),
    }
}

/// Any other construct, by its call into the runtime.
pub(super) fn of_call(call: &Address) -> String {
    label(&written_at(call), call)
}

/// The innermost frame that was not inlined from a system header.
fn written_at(address: &Address) -> Frame {
    let frames = address.frames();
    frames.iter().find(|frame| !frame.is_system()).unwrap_or(&frames[frames.len() - 1]).clone()
}

/// Brackets mark what stands in for a name.
fn is_named(frame: &Frame) -> bool {
    !frame.function.starts_with('[')
}

fn label(frame: &Frame, address: &Address) -> String {
    let line = frame.line.as_ref().and_then(|line| Some((line.file_name(), line.number?)));
    let position = match line {
        Some((file, number)) => format!("{file}:{number}"),
        None => format!("{}+{:#x}", address.binary().name(), address.linked()),
    };
    if is_named(frame) { format!("{}@{position}", frame.function) } else { position }
}
