//! The syntax of Apache's configuration: lines, `<Sections>` and words.

const MAX_DEPTH: usize = 32;

/// A line's number, and what is wrong with it.
pub type Mistake = (usize, String);

pub struct Directive {
    pub line: usize,
    /// As it is written, and without the `<` of a section.
    pub name: String,
    pub arguments: String,
    /// What a section holds.
    pub children: Option<Vec<Directive>>,
}

pub fn parse(bytes: &[u8]) -> Result<Vec<Directive>, Mistake> {
    if bytes.contains(&0) {
        return Err((1, "the file is not text in UTF-8. It may have been saved as UTF-16".into()));
    }
    // Text that is copied from a web page brings spaces that do not break.
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\u{feff}', "").replace('\u{a0}', " ");
    let mut open: Vec<(Directive, Vec<Directive>)> = Vec::new();
    let mut level = Vec::new();
    for (line, text) in lines(&text) {
        let (name, arguments) = text.split_once([' ', '\t']).unwrap_or((&text, ""));
        let Some(tag) = text.strip_prefix('<') else {
            level.push(Directive { line, name: name.into(), arguments: arguments.trim().into(), children: None });
            continue;
        };
        let (tag, _) = tag.rsplit_once('>').ok_or_else(|| (line, format!("{name} lacks its >")))?;
        if let Some(name) = tag.strip_prefix('/') {
            let section = open.pop().filter(|(section, _)| section.name.eq_ignore_ascii_case(name.trim()));
            let (mut section, outer) = section.ok_or_else(|| (line, format!("<{tag}> closes no such section")))?;
            section.children = Some(std::mem::replace(&mut level, outer));
            level.push(section);
        } else if open.len() == MAX_DEPTH {
            return Err((line, format!("sections are nested more than {MAX_DEPTH} deep")));
        } else {
            let (name, arguments) = tag.split_once([' ', '\t']).unwrap_or((tag, ""));
            let section = Directive { line, name: name.into(), arguments: arguments.trim().into(), children: None };
            open.push((section, std::mem::take(&mut level)));
        }
    }
    match open.pop() {
        Some((section, _)) => Err((section.line, format!("<{}> is never closed", section.name))),
        None => Ok(level),
    }
}

/// Joins the lines that end in a backslash, and drops comments and empty lines.
fn lines(text: &str) -> Vec<(usize, String)> {
    let (mut all, mut joined, mut first) = (Vec::new(), String::new(), 1);
    for (index, line) in text.split(['\n', '\r']).chain([""]).enumerate() {
        if let Some(start) = line.trim_end().strip_suffix('\\').filter(|_| !line.trim_start().starts_with('#')) {
            joined += start;
            continue;
        }
        joined += line;
        let whole = joined.trim();
        if !whole.is_empty() && !whole.starts_with('#') {
            all.push((first, whole.to_owned()));
        }
        joined.clear();
        first = index + 2;
    }
    all
}

impl Directive {
    /// The arguments of most directives: a backslash escapes another, or the quote around its word.
    pub fn words(&self) -> Result<Vec<String>, String> {
        self.split(|next, quote| if next == '\\' || Some(next) == quote { Escape::Drop } else { Escape::None })
    }

    /// The arguments of mod_rewrite: a backslash stays, and makes a space part of its word.
    pub fn raw_words(&self) -> Result<Vec<String>, String> {
        self.split(|next, _| if matches!(next, ' ' | '\t') { Escape::Keep } else { Escape::None })
    }

    fn split(&self, escape: impl Fn(char, Option<char>) -> Escape) -> Result<Vec<String>, String> {
        if self.arguments.contains(char::REPLACEMENT_CHARACTER) {
            return Err("it is not in UTF-8".into());
        }
        let mut words = Vec::new();
        let mut marks = self.arguments.chars().peekable();
        loop {
            while marks.next_if(char::is_ascii_whitespace).is_some() {}
            match marks.peek() {
                None => return Ok(words),
                Some('“' | '”' | '‘' | '’' | '„') => {
                    return Err("it has typographic quotes. Type \" instead".into());
                }
                Some(_) => {}
            }
            let quote = marks.next_if(|mark| matches!(mark, '"' | '\''));
            let mut word = String::new();
            while let Some(mark) =
                marks.next().filter(|&mark| quote.map_or(!mark.is_ascii_whitespace(), |it| it != mark))
            {
                match marks.peek().filter(|_| mark == '\\').map_or(Escape::None, |&next| escape(next, quote)) {
                    Escape::None => word.push(mark),
                    Escape::Drop => word.extend(marks.next()),
                    Escape::Keep => word.extend([mark].into_iter().chain(marks.next())),
                }
            }
            // Apache has no comment after a directive, but people write them.
            if quote.is_none() && word == "#" {
                return Ok(words);
            }
            words.push(word);
        }
    }
}

enum Escape {
    None,
    Drop,
    Keep,
}

/// Reads `On` or `Off`.
pub fn switch(words: &[String]) -> Result<bool, String> {
    match words.first().map(|word| word.to_ascii_lowercase()).as_deref() {
        Some("on") => Ok(true),
        Some("off") => Ok(false),
        _ => Err("it takes On or Off".into()),
    }
}
