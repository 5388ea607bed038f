use super::{Value, assert_has};

/// A tool's result. Indexing reads its `structuredContent`.
#[derive(Debug)]
pub struct Reply {
    /// All the text blocks, one a line.
    pub text: String,
    fields: Value,
    is_error: bool,
}

impl Reply {
    #[track_caller]
    pub fn of(message: Value) -> Self {
        let result = &message["result"];
        let blocks =
            result["content"].as_array().unwrap_or_else(|| panic!("no tool result: {message}"));
        Self {
            text: blocks
                .iter()
                .map(|block| block["text"].as_str().unwrap())
                .collect::<Vec<_>>()
                .join("\n"),
            fields: result["structuredContent"].clone(),
            is_error: result["isError"] == true,
        }
    }

    #[track_caller]
    pub fn ok(&self) -> &Self {
        assert!(!self.is_error, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn list(&self, key: &str) -> Vec<Value> {
        self.ok()[key].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn string(&self, key: &str) -> String {
        self[key].as_str().unwrap_or_else(|| panic!("no {key}: {self:#?}")).into()
    }

    /// Returns the request's id.
    #[track_caller]
    pub fn is(&self, status: &str) -> String {
        assert_eq!(self.ok()["status"], status, "{self:#?}");
        self["id"].as_str().unwrap_or_default().into()
    }

    #[track_caller]
    pub fn pending(&self) -> String {
        let id = self.is("pending");
        assert_has(&self.text, &id);
        id
    }

    #[track_caller]
    pub fn ran(&self, output: &str, exit_code: i32) {
        self.is("done");
        assert_eq!((&self["output"], &self["exit_code"]), (&output.into(), &exit_code.into()));
        assert_has(&self.text, output);
        assert_has(&self.text, &format!("exit {exit_code}"));
    }

    /// Checks the code, that the message names `cause`, and that the text alone says it all.
    #[track_caller]
    pub fn fails(&self, code: &str, cause: &str) -> &Self {
        assert!(self.is_error && self["error"]["code"] == code, "expected {code}: {self:#?}");
        let [message, hint] = ["message", "hint"].map(|key| self["error"][key].as_str().unwrap());
        assert_has(message, cause);
        assert!(!hint.is_empty());
        for part in [code, message, hint] {
            assert_has(&self.text, part);
        }
        self
    }
}

impl std::ops::Index<&str> for Reply {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.fields[key]
    }
}
