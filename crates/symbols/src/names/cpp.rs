//! C++ names: scopes and template arguments, and nothing else.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Expression templates nest deeper than the demangler's default allows.
const NESTING: u32 = 160;

/// What can follow the parameters of a member function, in order.
const QUALIFIERS: [&str; 4] = [" const", " volatile", " &&", " &"];

pub(super) fn demangle(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_Z") {
        return None;
    }
    if symbol.is_ascii() { demangle_ascii(symbol) } else { demangle_unicode(symbol) }
}

/// The demangler takes only ASCII, and a symbol gives the lengths of its identifiers in bytes. So
/// each other character is replaced by a stand-in of as many bytes: `$` and letters.
fn demangle_unicode(symbol: &str) -> Option<String> {
    let mut stand_ins = Vec::new();
    let mut ascii = symbol.to_owned();
    while let Some(letter) = ascii.chars().find(|letter| !letter.is_ascii()) {
        let letters = || ('a'..='z').chain('A'..='Z').map(String::from);
        let tail_length = letter.len_utf8() - 1;
        let tails = letters().flat_map(|a| letters().map(move |b| a.clone() + &b.repeat(2)));
        let stand_in = (tails.map(|tail| format!("${}", &tail[..tail_length])))
            .find(|stand_in| !ascii.contains(stand_in))?;
        ascii = ascii.replace(letter, &stand_in);
        stand_ins.push((stand_in, letter.to_string()));
    }
    // Last first: a later stand-in may begin with an earlier one.
    let restore =
        |name: String, (stand_in, letter): &(String, String)| name.replace(stand_in, letter);
    Some(stand_ins.iter().rev().fold(demangle_ascii(&ascii)?, restore))
}

fn demangle_ascii(symbol: &str) -> Option<String> {
    let parse = ParseOptions::default().recursion_limit(NESTING);
    let print = DemangleOptions::new().no_params().no_return_type().recursion_limit(NESTING);
    let name = Symbol::new_with_options(symbol, &parse).ok()?.demangle_with_options(&print).ok()?;
    Some(without_signatures(&without_abi_tags(&name)))
}

fn without_abi_tags(name: &str) -> String {
    let mut parts = name.split("[abi:");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
    [first].into_iter().chain(rest).collect()
}

/// The demangler leaves the parameters of lambdas and of the functions around them.
fn without_signatures(name: &str) -> String {
    let mut kept = String::with_capacity(name.len());
    let mut rest = name;
    while let Some(open) = rest.find('(') {
        kept.push_str(&rest[..open]);
        rest = &rest[open..];
        let after = after_parentheses(rest).map(after_qualifiers);
        let follows_name = kept.ends_with(|c: char| !" :<(,".contains(c));
        match after {
            Some(after)
                if follows_name
                    && !kept.ends_with("operator")
                    && (after.is_empty() || after.starts_with("::") || after.starts_with('#')) =>
            {
                rest = after;
            }
            _ => {
                kept.push('(');
                rest = &rest[1..];
            }
        }
    }
    kept.push_str(rest);
    QUALIFIERS.iter().rev().fold(&*kept, |name, last| name.trim_end_matches(last)).to_owned()
}

/// What follows the parenthesis that closes the one with which `text` starts.
fn after_parentheses(text: &str) -> Option<&str> {
    let mut depth = 0;
    let close = text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })?;
    Some(&text[close + 1..])
}

fn after_qualifiers(text: &str) -> &str {
    QUALIFIERS.iter().fold(text, |text, qualifier| text.strip_prefix(qualifier).unwrap_or(text))
}
