//! Changing a pool's size, and emptying it for the changes that Azure takes only at zero nodes.

use std::time::Duration;

use poolwright_core::batch::{Scale, Update};
use poolwright_core::duration::to_iso8601;
use reqwest::Method;

use super::remedies::explain;
use super::{LivePool, PoolClient};
use crate::Problem;
use crate::watch::Polls;

/// Azure's own default, and above its minimum of five minutes.
const SHORTEST_DRAIN: Duration = Duration::from_secs(15 * 60);

impl PoolClient<'_> {
    /// Waits until no resize is under way, since Azure refuses a new size before then.
    pub(super) async fn settle(&self, stop_resize: bool) -> Result<LivePool, Problem> {
        let mut live = self.get().await?;
        if stop_resize && live.allocation_state() == "resizing" {
            match self.call(Method::POST, Some("stopResize"), None).await {
                // It ended by itself in between.
                Err(problem) if problem.status == Some(409) => {}
                result => drop(result?),
            }
        }
        let mut polls = Polls::new(&self.watch);
        while !live.is_steady() {
            let status = format!(
                "{} with {} nodes",
                live.allocation_state(),
                live.current().total()
            );
            polls.next(live.retry_after, &status).await?;
            live = self.get().await?;
        }
        Ok(live)
    }

    /// `live` is the settled pool.
    pub(super) async fn rescale(&self, live: &LivePool, scale: &Scale) -> Result<(), Problem> {
        // No document says that a fixed scale turns autoscaling off by itself.
        if live.is_auto() && !scale.is_auto() {
            self.call(Method::POST, Some("disableAutoScale"), None)
                .await?;
            self.settle(false).await?;
        }
        self.call(Method::PATCH, None, Some(&scale.patch()))
            .await
            .map(drop)
    }

    /// Empties the pool as its running tasks finish, makes the change and scales back out.
    /// Whatever fails, the pool is not left empty.
    pub(super) async fn while_drained(
        &self,
        update: &Update,
        change: impl Future<Output = Result<(), Problem>>,
    ) -> Result<(), Problem> {
        let before = self.settle(update.stop_resize).await?;
        let is_idle =
            !before.is_auto() && before.current().total() == 0 && before.target().total() == 0;
        if is_idle && !update.rescale {
            return change.await;
        }
        let changed = async {
            if !is_idle {
                self.drain(&before).await?;
            }
            change.await?;
            self.rescale(&self.settle(false).await?, &update.scale)
                .await
        };
        let Err(mut problem) = changed.await else {
            return Ok(());
        };
        let aftermath = match self.restore(&before.scale()).await {
            Ok(()) => "The pool's earlier scale was restored.".to_owned(),
            Err(also) => format!(
                "The pool may be left without nodes until the next apply, as restoring its scale failed too ({}).",
                also.code
            ),
        };
        problem.cause = format!("{}\n{aftermath}", problem.cause);
        Err(problem)
    }

    pub(super) async fn restore(&self, scale: &Scale) -> Result<(), Problem> {
        let clean_up = self.cleaning_up();
        clean_up.rescale(&clean_up.settle(true).await?, scale).await
    }

    async fn drain(&self, live: &LivePool) -> Result<(), Problem> {
        // Azure must not give up on the running tasks before we do.
        let minutes = self
            .watch
            .remaining()
            .max(SHORTEST_DRAIN)
            .as_secs()
            .div_ceil(60);
        let patience = to_iso8601(Duration::from_secs(minutes.saturating_mul(60)));
        self.rescale(live, &Scale::dedicated(0).with_resize_timeout(&patience))
            .await?;
        let mut polls = Polls::new(&self.watch);
        loop {
            let live = self.get().await?;
            let left = live.current().total();
            match live.resize_errors().first() {
                _ if live.is_steady() && left == 0 => return Ok(()),
                Some(error) => {
                    let remedy =
                        "Apply again when the tasks have ended, or raise `timeouts.update`."
                            .to_owned();
                    return Err(Problem {
                        remedy,
                        ..explain(error)
                    });
                }
                None => {
                    polls
                        .next(live.retry_after, &format!("draining, {left} left"))
                        .await?
                }
            }
        }
    }
}
