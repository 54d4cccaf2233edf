//! The part of OMG IDL that ROS 2 writes: modules, structures, typedefs, sequences and arrays.

use std::collections::HashMap;

use super::definitions::short_name;
use super::shape::{Library, Member};

/// The words and signs of a text, without its comments, strings, annotations and directives.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
    let (mut tokens, mut rest, mut parentheses) = (Vec::new(), text.trim_start(), 0usize);
    while let Some(first) = rest.chars().next() {
        let until = |end: &str| rest.find(end).map_or(rest.len(), |place| place + end.len());
        let word = |from: usize| {
            rest[from..].find(|letter| !is_word(letter)).map_or(rest.len(), |end| from + end)
        };
        let length = match first {
            _ if ["#", "//", "==", "IDL:"].iter().any(|start| rest.starts_with(start)) => {
                until("\n")
            }
            _ if rest.starts_with("/*") => until("*/"),
            '"' => {
                let mut is_escaped = false;
                let ends = |letter: char| {
                    let ends = letter == '"' && !is_escaped;
                    is_escaped = letter == '\\' && !is_escaped;
                    ends
                };
                rest[1..].find(ends).map_or(rest.len(), |end| end + 2)
            }
            '@' => word(1),
            '(' | ')' => {
                parentheses =
                    if first == '(' { parentheses + 1 } else { parentheses.saturating_sub(1) };
                1
            }
            _ => {
                let length = if is_word(first) { word(0) } else { first.len_utf8() };
                tokens.extend((parentheses == 0).then_some(&rest[..length]));
                length
            }
        };
        rest = rest[length..].trim_start();
    }
    tokens
}

/// One declaration, such as `sequence<double, 3> name[2]`. Bounds do not change the layout.
fn declaration(
    words: &[&str],
    modules: &[&str],
    typedefs: &HashMap<String, Member>,
) -> Option<Member> {
    let (head, sizes) =
        words.split_at(words.iter().position(|word| *word == "[").unwrap_or(words.len()));
    let (name, mut kind) = head.split_last()?;
    let sizes = sizes.chunks(3).map(|size| size.get(1)?.parse().ok().map(Some));
    let mut lists: Vec<_> = sizes.collect::<Option<_>>()?;
    while let ["sequence", "<", item @ ..] = kind {
        lists.push(None);
        kind = item;
    }
    let kind = kind.split(|word| ["<", ">", ","].contains(word)).next()?.join(" ");
    let own = kind.rsplit("::").next().unwrap_or_default();
    let kind = match typedefs.get(own) {
        Some(typedef) => {
            lists.extend(typedef.lists.iter().take(8));
            typedef.kind.clone()
        }
        None if kind.starts_with(char::is_uppercase) => {
            short_name(&format!("{}/{kind}", modules.join("/")))
        }
        None => short_name(&kind),
    };
    Some(Member { name: name.trim_start_matches('_').into(), kind, lists })
}

pub(super) fn library(text: &str) -> Result<Library, String> {
    let (mut library, mut typedefs) = (Library::default(), HashMap::new());
    let (mut modules, mut structure) = (Vec::new(), None::<(String, Vec<Member>)>);
    for statement in tokens(text).split_inclusive(|token| ["{", "}", ";"].contains(token)) {
        let refusal = || {
            format!(
                "its IDL has `{}`, which cannot be read",
                statement[..statement.len().min(12)].join(" ")
            )
        };
        match (statement, &mut structure) {
            (["module", name, "{"], None) if modules.len() < 32 => modules.push(*name),
            (["struct", name, "{"], None) => {
                structure =
                    Some((short_name(&format!("{}/{name}", modules.join("/"))), Vec::new()));
            }
            (["}"], None) => _ = modules.pop(),
            (["}"], Some(_)) => library.types.extend(structure.take()),
            ([";"] | ["const", ..], _) => {}
            (["typedef", words @ .., ";"], None) => {
                let member = declaration(words, &modules, &typedefs).ok_or_else(refusal)?;
                typedefs.insert(member.name.clone(), member);
            }
            ([words @ .., ";"], Some((_, members))) => {
                members.push(declaration(words, &modules, &typedefs).ok_or_else(refusal)?);
            }
            _ => return Err(refusal()),
        }
    }
    Ok(library)
}
