//! Everything that the emulator holds, and Resource Manager's front door: login, subscription,
//! and the hand-over to a resource provider.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::SignedDuration;
use jiff::civil::Date;
use serde_json::json;

use crate::batch::{self, Batch};
use crate::http::{Answer, ApiError, Reply, Request};
use crate::json::guid;
use crate::record::Recorder;
use crate::{DEFAULT_SUBSCRIPTION, Fault, TENANT_ID, login};

/// Virtual time, in seconds since the start of [`Settings::today`].
pub type Seconds = u64;

pub struct Settings {
    pub authority: String,
    pub strict: bool,
    pub faults: Vec<Fault>,
    pub today: Date,
}

impl Settings {
    pub fn timestamp(&self, time: Seconds) -> String {
        let elapsed = SignedDuration::from_secs(time.try_into().unwrap_or(i64::MAX));
        format!("{}Z", self.today.at(0, 0, 0, 0).saturating_add(elapsed))
    }
}

pub struct Cloud(Mutex<State>);

pub struct State {
    pub settings: Settings,
    pub recorder: Recorder,
    pub batch: Batch,
    requests: u64,
}

impl Cloud {
    pub fn new(settings: Settings, recorder: Recorder) -> Self {
        Self(Mutex::new(State {
            settings,
            recorder,
            batch: Batch::default(),
            requests: 0,
        }))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn answer(&self, request: &Request) -> Reply {
        let state = &mut *self.lock();
        if let Some(reply) = login::answer(request, &state.settings.authority) {
            return reply;
        }
        state.requests += 1;
        let id = guid(state.requests);
        let time = state.settings.timestamp(state.batch.latest_time());
        let stamp = format!("RequestId:{id}\nTime:{time}");

        if request.route().first() == Some(&batch::DATA_PLANE_ROOT) {
            return (state.batch.answer_data_plane(request, &state.settings))
                .unwrap_or_else(|error| error.data_plane_reply(&stamp))
                .with_header("request-id", &id);
        }
        let mut reply = (state.answer_arm(request)).unwrap_or_else(|e| e.arm_reply(&stamp));
        if is_write(request)
            && let Err(error) = state.recorder.record(request, reply.status())
        {
            let message = format!("The request was handled but cannot be recorded: {error}");
            reply = ApiError::new(507, "RecordingFailed", message).arm_reply(&stamp);
        }
        reply.with_header("x-ms-request-id", &id)
    }
}

/// Actions such as `listKeys` are reads, though they are posted.
fn is_write(request: &Request) -> bool {
    match request.method() {
        "PUT" | "PATCH" | "DELETE" => true,
        "POST" => !(request.route().last()).is_some_and(|action| action.starts_with("list")),
        _ => false,
    }
}

impl State {
    fn answer_arm(&mut self, request: &Request) -> Answer {
        login::authorize_arm(request, &self.settings.authority)?;
        let route = request.route();
        let ["subscriptions", subscription, route @ ..] = route.as_slice() else {
            let message = "The request did not have a subscription.";
            return Err(ApiError::new(400, "MissingSubscription", message));
        };
        // A 404 would make a refresh drop every resource from a real state file.
        if *subscription != DEFAULT_SUBSCRIPTION {
            let message = format!(
                "This is the poolwright emulator. It serves subscription \
                 '{DEFAULT_SUBSCRIPTION}', not '{subscription}'."
            );
            return Err(ApiError::new(403, "AuthorizationFailed", message));
        }
        match (request.method(), route) {
            ("GET", []) => Ok(Reply::json(json!({
                "id": format!("/subscriptions/{DEFAULT_SUBSCRIPTION}"),
                "subscriptionId": DEFAULT_SUBSCRIPTION,
                "tenantId": TENANT_ID,
                "displayName": "poolwright emulator",
                "state": "Enabled",
            }))),
            // azurerm registers only the providers that are listed.
            ("GET", ["providers"]) => Ok(Reply::json(json!({"value": []}))),
            (
                _,
                [
                    "resourcegroups",
                    _,
                    "providers",
                    "microsoft.batch",
                    route @ ..,
                ],
            ) => self.batch.answer_arm(request, route, &self.settings),
            _ => Err(ApiError::not_modelled(request)),
        }
    }
}
