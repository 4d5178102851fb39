//! Rewrites what Terraform and hcl-edit read differently, before hcl-edit sees it.
//!
//! Every change keeps the length, so spans still fit the real text, and whatever is overwritten
//! here is read from the real text later.
//!
//! - Line ends mean nothing inside brackets and `for` expressions; hcl-edit minds some of them.
//! - A heredoc may be empty, and ends only at a line that holds its marker and nothing else.
//! - A quoted string cannot span lines; hcl-edit would run on to the next quote.
//! - An object may repeat a key, and the last one wins.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
enum Inside<'a> {
    /// Just after `{`, where a `for` may follow.
    OpenBrace,
    /// A body or an object, where a line end separates items.
    Lines,
    Brackets,
    Quotes,
    Heredoc(&'a [u8]),
}

pub struct Mended(Vec<u8>);

impl Mended {
    /// Fails with the offset of the line end that cuts a quoted string short.
    pub fn new(text: &str) -> Result<Self, usize> {
        let mut mended = Self(text.into());
        let mut stack = Vec::new();
        let mut at = 0;
        while let Some(rest) = text.as_bytes().get(at..).filter(|rest| !rest.is_empty()) {
            at += match (stack.last().copied(), rest) {
                (Some(Inside::Quotes), [b'\n', ..]) => return Err(at),
                (Some(Inside::Quotes | Inside::Heredoc(_)), _) => {
                    mended.text_step(at, rest, &mut stack)
                }
                _ => mended.code_step(at, rest, &mut stack),
            };
        }
        Ok(mended)
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    /// Gives the repeated object key at `at` a name made of `letter`. False if it is no plain key.
    pub fn rename_key(&mut self, at: usize, letter: u8) -> bool {
        let rest = self.0.get(at..).unwrap_or_default();
        let length = match rest {
            [b'"', inner @ ..] => {
                let plain = count_while(inner, |byte| !b"\"\\{".contains(&byte));
                if inner.get(plain) == Some(&b'"') {
                    plain + 2
                } else {
                    0
                }
            }
            _ => count_while(rest, is_name_byte),
        };
        self.fill(at..at + length, letter);
        length > 0
    }

    fn fill(&mut self, range: Range<usize>, byte: u8) {
        if let Some(bytes) = self.0.get_mut(range) {
            bytes.fill(byte);
        }
    }

    /// Each step gives the number of bytes that it has dealt with.
    fn code_step<'a>(&mut self, at: usize, rest: &'a [u8], stack: &mut Vec<Inside<'a>>) -> usize {
        let trivia = match rest {
            [b'#', ..] | [b'/', b'/', ..] => count_while(rest, |byte| byte != b'\n'),
            [b'/', b'*', inner @ ..] => inner
                .windows(2)
                .position(|pair| pair == b"*/")
                .map_or(rest.len(), |end| end + 4),
            _ => count_while(rest, |byte| byte.is_ascii_whitespace()),
        };
        if trivia > 0 {
            if stack.last() == Some(&Inside::Brackets) {
                self.fill(at..at + trivia, b' ');
            }
            return trivia;
        }
        if let Some(brace @ Inside::OpenBrace) = stack.last_mut() {
            let after_for = rest
                .strip_prefix(b"for")
                .filter(|after| after.first().is_some_and(u8::is_ascii_whitespace));
            let is_for = after_for
                .and_then(|after| after.trim_ascii_start().first())
                .is_some_and(|byte| is_name_byte(*byte));
            *brace = if is_for {
                Inside::Brackets
            } else {
                Inside::Lines
            };
        }
        match rest {
            [b'"', ..] => stack.push(Inside::Quotes),
            [b'{', ..] => stack.push(Inside::OpenBrace),
            [b'(' | b'[', ..] => stack.push(Inside::Brackets),
            [b')' | b']' | b'}', ..] => drop(stack.pop()),
            [b'<', b'<', b'-', after @ ..] | [b'<', b'<', after @ ..] => {
                let (marker, body) = after.split_at(count_while(after, is_name_byte));
                let opening = rest.len() - body.len();
                match closing_line(body, marker) {
                    _ if marker.is_empty() => {}
                    Some(length) => {
                        self.fill(at..at + opening + length, b' ');
                        self.fill(at..at + 2, b'"');
                        return opening + length;
                    }
                    None => stack.push(Inside::Heredoc(marker)),
                }
                return opening;
            }
            _ => {}
        }
        1
    }

    fn text_step(&mut self, at: usize, rest: &[u8], stack: &mut Vec<Inside<'_>>) -> usize {
        match (stack.last().copied(), rest) {
            (_, [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => return 3,
            (_, [b'$' | b'%', b'{', ..]) => {
                stack.push(Inside::Brackets);
                return 2;
            }
            (Some(Inside::Quotes), [b'\\', ..]) => return 2,
            (Some(Inside::Quotes), [b'"', ..]) => drop(stack.pop()),
            (Some(Inside::Heredoc(marker)), [b'\n', line @ ..]) => {
                if let Some(length) = closing_line(rest, marker) {
                    stack.pop();
                    return length;
                }
                let (indent, words) =
                    line.split_at(count_while(line, |byte| b" \t".contains(&byte)));
                if words.starts_with(marker) {
                    let start = at + 1 + indent.len();
                    self.fill(start..start + marker.len(), b'.');
                }
            }
            _ => {}
        }
        1
    }
}

/// The length of a line end and the line after it, if that line is just `marker`.
fn closing_line(text: &[u8], marker: &[u8]) -> Option<usize> {
    let line = text
        .strip_prefix(b"\n")?
        .split(|byte| *byte == b'\n')
        .next()?;
    (line.trim_ascii() == marker).then_some(line.len() + 1)
}

fn count_while(bytes: &[u8], is_wanted: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|byte| is_wanted(**byte)).count()
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(&byte) || !byte.is_ascii()
}
