//! One pool's events: shown live on a terminal, and kept for the report.

use std::sync::{Mutex, PoisonError};

use indicatif::{MultiProgress, ProgressBar};
use poolwright_arm::Event;

pub(super) struct Progress {
    spinner: ProgressBar,
    address: String,
    events: Mutex<Vec<Event>>,
}

impl Progress {
    pub fn start(display: &MultiProgress, address: &str) -> Self {
        Self {
            spinner: display.add(ProgressBar::new_spinner()),
            address: address.to_owned(),
            events: Mutex::default(),
        }
    }

    pub fn record(&self, event: Event) {
        if let Event::Status(status) = &event {
            self.spinner
                .set_message(format!("{}: {status}", self.address));
            self.spinner.tick();
        }
        self.events
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(event);
    }

    pub fn finish(&self) -> Vec<Event> {
        self.spinner.finish_and_clear();
        std::mem::take(&mut self.events.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
