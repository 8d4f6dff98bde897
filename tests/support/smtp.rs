//! Just enough of an SMTP server to take mail.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone, Debug)]
pub struct Mail {
    /// The addresses that were taken.
    pub to: Vec<String>,
    pub subject: String,
    pub text: String,
    pub html: String,
    pub header_names: Vec<String>,
}

pub struct Smtp {
    /// `smtp://127.0.0.1:PORT`.
    pub url: String,
    mails: Arc<Mutex<Vec<Mail>>>,
}

impl Smtp {
    pub fn start() -> Self {
        Self::refusing(|_| None)
    }

    /// `refusal` sees each command and each mail's text, and may give the answer to it.
    pub fn refusing(mut refusal: impl FnMut(&str) -> Option<&'static str> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, mails) = (format!("smtp://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<Mail>>>::default());
        let kept = mails.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| drop(converse(stream, &kept, &mut refusal)))
        });
        Self { url, mails }
    }

    pub fn mails(&self) -> Vec<Mail> {
        self.mails.lock().clone()
    }
}

fn converse(
    mut stream: TcpStream,
    mails: &Mutex<Vec<Mail>>,
    refusal: &mut impl FnMut(&str) -> Option<&'static str>,
) -> io::Result<()> {
    let mut lines = BufReader::new(stream.try_clone()?).lines().map_while(Result::ok);
    stream.write_all(b"220 ready\r\n")?;
    let mut to = Vec::new();
    while let Some(command) = lines.next().filter(|command| command != "QUIT") {
        let mut refused = refusal(&command);
        if let (Some(address), None) = (command.strip_prefix("RCPT TO:"), refused) {
            to.push(address.trim_matches(['<', '>']).to_owned());
        }
        if command == "DATA" {
            stream.write_all(b"354 go on\r\n")?;
            let data = lines.by_ref().take_while(|line| line != ".");
            let raw: String = data.map(|line| format!("{}\r\n", line.strip_prefix('.').unwrap_or(&line))).collect();
            let parsed = mail_parser::MessageParser::default().parse(&raw).unwrap();
            let mail = Mail {
                to: std::mem::take(&mut to),
                subject: parsed.subject().unwrap().into(),
                text: parsed.body_text(0).unwrap().into(),
                html: parsed.body_html(0).unwrap().into(),
                header_names: parsed.headers().iter().map(|header| header.name().to_lowercase()).collect(),
            };
            refused = refusal(&mail.text);
            if refused.is_none() {
                mails.lock().push(mail);
            }
        }
        stream.write_all(format!("{}\r\n", refused.unwrap_or("250 ok")).as_bytes())?;
    }
    stream.write_all(b"221 bye\r\n")
}
