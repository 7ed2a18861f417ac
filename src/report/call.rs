//! One call, as it went over the wire.

use serde::Serialize;

use super::style::{BAD, paint};
use crate::limits::Verdict;
use crate::run::{Answer, Loss, Transcript};
use crate::value::Json;

#[derive(Default, Serialize)]
pub(crate) struct CallView {
    sent: String,
    received: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl CallView {
    pub fn new(Transcript { sent, received }: Transcript, answer: Answer) -> CallView {
        let view = CallView { sent, received, ..CallView::default() };
        match answer {
            Answer::Response { response, state } => {
                CallView { response: Some(response), state, ..view }
            }
            Answer::Lost(Loss::Status(response)) => CallView { response: Some(response), ..view },
            Answer::Lost(loss) => CallView { error: Some(loss.to_string()), ..view },
            Answer::Failed(why) => CallView { error: Some(why), ..view },
        }
    }

    pub fn verdict(&self) -> Verdict {
        if self.error.is_some() { Verdict::Violated } else { Verdict::Holds }
    }

    pub fn text(&self) -> String {
        let marked = |mark: &str, message: &str| {
            let lines = message.lines().map(|line| format!("{mark} {line}").trim_end().to_owned());
            Some(lines.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
        };
        let paragraphs = [
            marked(">", &self.sent),
            marked("<", &self.received),
            self.response.as_ref().map(|response| format!("The contract sees:\n{response}")),
            self.state.as_ref().map(|state| format!("The system says that its state is:\n{state}")),
            self.error.as_ref().map(|error| format!("{}: {error}", paint(BAD, "failed"))),
        ];
        paragraphs.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }
}
