//! What a file is taken for: `AddType`, `AddHandler` and their kin, which are also the ways to turn PHP off.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Handler {
    Php,
    /// A program of another kind, which is neither run nor sent.
    Cgi,
    /// The file is not to be run.
    Static,
}

impl Handler {
    /// Hosts have many names for PHP, such as `application/x-httpd-ea-php81` and `proxy:unix:/run/php.sock|fcgi://a`.
    pub fn named(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        match () {
            () if name.contains("source") || name.starts_with("text/") => Self::Static,
            () if name.contains("php") || name.contains("fcgi") => Self::Php,
            () if name.contains("cgi") => Self::Cgi,
            () => Self::Static,
        }
    }
}

/// What the rules say of a file. None leaves it to the server.
#[derive(Default)]
pub struct Media<'a> {
    pub handler: Option<Handler>,
    pub media_type: Option<&'a str>,
    pub charset: Option<&'a str>,
    pub default_charset: Option<&'a str>,
    pub encoding: Option<&'a str>,
}

/// One directive, for the files with any of its extensions; or for all, if it has none.
pub struct Mapping {
    setting: Setting,
    value: String,
    extensions: Vec<String>,
}

#[derive(Clone, Copy)]
enum Setting {
    Type,
    Handler,
    Charset,
    DefaultCharset,
    Encoding,
}

impl Mapping {
    pub fn new(name: &str, words: &[String]) -> Result<Self, String> {
        let setting = match name {
            "addtype" | "removetype" | "forcetype" => Setting::Type,
            "addcharset" | "removecharset" => Setting::Charset,
            "addencoding" | "removeencoding" => Setting::Encoding,
            "adddefaultcharset" => Setting::DefaultCharset,
            _ => Setting::Handler,
        };
        let (value, extensions) = match (name, words) {
            ("forcetype" | "sethandler" | "adddefaultcharset", [value]) => (value.as_str(), &[][..]),
            (_, [_, ..]) if name.starts_with("remove") => ("", words),
            (_, [value, extensions @ ..]) if name.starts_with("add") && !extensions.is_empty() => {
                (value.as_str(), extensions)
            }
            _ => return Err("it has too few arguments, or too many".into()),
        };
        let extensions = extensions.iter().map(|it| it.trim_start_matches('.').into()).collect();
        Ok(Self { setting, value: value.into(), extensions })
    }

    /// `ForceType` and `SetHandler` win over those that go by extension.
    pub fn is_forced(&self) -> bool {
        self.extensions.is_empty()
    }

    pub fn apply<'a>(&'a self, name: &[u8], media: &mut Media<'a>) {
        let lists = |extension: &[u8]| self.extensions.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(extension));
        let mut extensions = name.split(|&byte| byte == b'.').skip(1);
        let is_last = extensions.clone().last().is_some_and(lists);
        let is_listed = is_last || (matches!(self.setting, Setting::Charset) && extensions.any(lists));
        if !self.is_forced() && !is_listed {
            return;
        }
        let value = Some(self.value.as_str()).filter(|value| !value.is_empty() && !value.eq_ignore_ascii_case("none"));
        match self.setting {
            Setting::Type if self.is_forced() && value.is_none() => media.media_type = None,
            Setting::Type => {
                media.handler = Some(Handler::named(&self.value));
                media.charset = media.charset.filter(|_| !self.is_forced());
                media.media_type = value.filter(|_| media.handler == Some(Handler::Static));
            }
            Setting::Handler => media.handler = Some(Handler::named(&self.value)),
            Setting::Charset => media.charset = value,
            Setting::Encoding => media.encoding = value,
            Setting::DefaultCharset => {
                media.default_charset = match self.value.to_ascii_lowercase().as_str() {
                    "off" => Some(""),
                    "on" => Some("iso-8859-1"),
                    _ => value,
                };
            }
        }
    }
}
