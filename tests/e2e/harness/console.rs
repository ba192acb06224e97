//! A person's browser on the console, without the script. `tests/interop` has a real one.

use std::sync::{Arc, Mutex};

use reqwest::{Client, Method, RequestBuilder};

use super::{Reply, Request};

#[derive(Clone)]
pub struct Browser {
    client: Client,
    url: String,
    cookie: String,
    /// The cookie that holds the one-time message.
    message: Arc<Mutex<String>>,
    pub token: String,
}

impl Browser {
    pub fn signed_out(url: &str) -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().expect("a client");
        let (cookie, message, token) = Default::default();
        Self { client, url: url.to_owned(), cookie, message, token }
    }

    /// Presses the button on a sign-in link's page.
    pub async fn follows_link(mut self, link: &str) -> Self {
        let reply = self.posts(link_path(link), &[]).await;
        assert_eq!(reply.status, 303, "{}", reply.text);
        let cookie = reply.headers["set-cookie"].to_str().expect("ASCII");
        self.cookie = cookie.split(';').next().expect("a value").to_owned();
        self.token = self.gets("/").await.field("token");
        self
    }

    /// The same cookie, on a server with another address.
    pub fn moved_to(self, url: &str) -> Self {
        Self { url: url.to_owned(), ..self }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let cookies = format!("{}; {}", self.cookie, self.message.lock().unwrap());
        self.client.request(method, format!("{}{path}", self.url)).header("cookie", cookies)
    }

    async fn sends(&self, request: RequestBuilder) -> Reply {
        let reply = Reply::to(request).await;
        self.keeps_message_of(&reply);
        reply
    }

    pub fn keeps_message_of(&self, reply: &Reply) {
        let cookies = reply.headers.get_all("set-cookie").iter();
        let mut cookies = cookies.filter_map(|line| line.to_str().ok()?.split(';').next());
        if let Some(message) = cookies.find(|cookie| cookie.contains("sayso_message=")) {
            message.clone_into(&mut self.message.lock().unwrap());
        }
    }

    /// The HTML of the page that a redirect leads to, with its one-time message.
    pub async fn follows(&self, reply: &Reply) -> String {
        assert_eq!(reply.status, 303, "{:.3000}", reply.text);
        self.reads(reply.headers["location"].to_str().expect("ASCII")).await
    }

    pub async fn gets(&self, path: &str) -> Reply {
        self.sends(self.request(Method::GET, path)).await
    }

    /// The HTML of a page that must load.
    pub async fn reads(&self, path: &str) -> String {
        let reply = self.gets(path).await;
        assert_eq!(reply.status, 200, "{path}: {:.3000}", reply.text);
        reply.text
    }

    /// A request's page without its tags.
    pub async fn reads_words_of(&self, request: &Request) -> String {
        let html = self.reads(&format!("/requests/{}", request.id())).await;
        html.split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).collect()
    }

    /// A page on one line, with a space between its cells.
    pub async fn reads_cells(&self, path: &str) -> String {
        let html = self.reads(path).await;
        let texts = html.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
        texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    pub async fn posts(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let fields = [&[("token", self.token.as_str())], fields].concat();
        self.sends(self.request(Method::POST, path).form(&fields)).await
    }

    /// Sends a confirmed form about the first revision of the first call, unless `fields` differ.
    pub async fn acts(&self, request: &Request, action: &str, fields: &[(&str, &str)]) -> Reply {
        let usual =
            [("action", action), ("position", "0"), ("revision", "1"), ("confirmed", "yes")];
        self.posts(&format!("/requests/{}", request.id()), &[&usual, fields].concat()).await
    }
}

pub fn link_path(link: &str) -> &str {
    &link[link.find("/login/").expect("a sign-in link")..]
}

impl Reply {
    /// The value of the page's first field of this name.
    pub fn field(&self, name: &str) -> String {
        let (_, rest) =
            self.text.split_once(&format!(r#"name="{name}" value=""#)).expect("the field");
        rest.split('"').next().expect("a value").replace("&#34;", "\"")
    }
}
