//! Nodes, their clock and the data plane.

use std::time::Duration;

use serde_json::{Value, json};

use crate::azure::*;

fn shrink(to: i64, option: &str) -> Value {
    let mut scale = scale(to, 0);
    scale["scaleSettings"]["fixedScale"]["nodeDeallocationOption"] = option.into();
    scale
}

#[tokio::test]
async fn a_pool_is_steady_before_its_nodes_work() {
    let azure = Azure::start().await;
    let body = pool([scale(1, 0), json!({"startTask": {"commandLine": "true"}})]);
    azure.put(&body).await.ok();
    for (allocation, state) in [
        ("Resizing", "creating"),
        ("Steady", "starting"),
        ("Steady", "starting"),
        ("Steady", "waitingforstarttask"),
        ("Steady", "idle"),
    ] {
        assert_eq!(states(&azure.nodes().await), [state]);
        let held = azure.emulator.stored(POOL).unwrap();
        assert_eq!(held["properties"]["allocationState"], allocation);
    }
    assert_eq!(azure.nodes().await[0]["startTaskInfo"]["result"], "success");

    // azurerm polls only once after an update before it sleeps.
    let growing = azure.patch(scale(2, 0)).await.ok();
    assert_eq!(growing["properties"]["allocationState"], "Resizing");
    assert_eq!(azure.properties().await["allocationState"], "Steady");
    assert_eq!(states(&azure.nodes().await), ["idle", "starting"]);
}

#[tokio::test]
async fn pools_of_one_name_have_their_own_nodes_and_clocks() {
    let azure = Azure::start().await;
    let other = format!("{ACCOUNT}2");
    let path = format!("{other}/pools/work");
    azure
        .send("PUT", &path, V2025, &pool([scale(0, 1)]))
        .await
        .ok();
    assert_eq!(states(&azure.boot(&pool([])).await), ["idle", "idle"]);

    let url = azure.data_plane_url(&other, "/nodecounts").await;
    let counts = azure.data_plane(&url).await.ok()["value"].take();
    assert_eq!(counts.as_array().unwrap().len(), 1);
    assert_eq!(counts[0]["dedicated"]["total"], 0);
    assert_eq!(counts[0]["lowPriority"]["creating"], 1);
}

#[tokio::test]
async fn later_pages_show_the_same_moment() {
    let azure = Azure::start().await;
    azure.put(&pool([scale(3, 2)])).await.ok();
    let url = azure.data_plane_url(ACCOUNT, "/pools/WORK/nodes").await;
    let mut next = Some(format!("{url}&maxresults=2&%24select=id,state"));
    let mut sizes = Vec::new();
    while let Some(url) = next {
        let page = azure.data_plane(&url).await.ok();
        let nodes = page["value"].as_array().unwrap();
        assert!(states(nodes).iter().all(|state| *state == "creating"));
        sizes.push(nodes.len());
        next = page["odata.nextLink"].as_str().map(str::to_owned);
    }
    assert_eq!(sizes, [2, 2, 1]);

    let idle = azure
        .data_plane(&format!("{url}&$filter=state eq 'idle'"))
        .await;
    assert_eq!(idle.ok()["value"], json!([]));
    for query in ["maxresults=0", "maxresults=1001", "$filter=state ne 'idle'"] {
        let refused = azure.data_plane(&format!("{url}&{query}")).await;
        assert_eq!(refused.error(), (400, "InvalidQueryParameterValue"));
    }
}

#[tokio::test]
async fn task_completion_waits_and_requeue_does_not() {
    let azure = Azure::start().await;
    azure.boot(&pool([])).await;
    azure.emulator.run_tasks(POOL, Duration::from_secs(600));
    assert_eq!(states(&azure.nodes().await), ["running", "running"]);

    azure.patch(shrink(1, "Requeue")).await.ok();
    assert_eq!(azure.steady().await["currentDedicatedNodes"], 1);
    assert_eq!(azure.emulator.interrupted_tasks(POOL), 1);

    azure.patch(shrink(0, "TaskCompletion")).await.ok();
    for _ in 0..10 {
        let nodes = azure.nodes().await;
        assert_eq!(states(&nodes), ["leavingpool"]);
        assert_eq!(nodes[0]["runningTasksCount"], 1);
    }
    let drained = azure.steady().await;
    assert_eq!(drained["currentDedicatedNodes"], 0);
    assert_eq!(drained["resizeOperationStatus"].get("errors"), None);
    assert_eq!(azure.emulator.interrupted_tasks(POOL), 1);
}

#[tokio::test]
async fn tasks_outlast_the_resize_timeout_but_not_a_delete() {
    let azure = Azure::start().await;
    azure.boot(&pool([])).await;
    azure.emulator.run_tasks(POOL, Duration::MAX);
    azure.patch(shrink(0, "TaskCompletion")).await.ok();
    let errors = &azure.steady().await["resizeOperationStatus"]["errors"];
    assert_eq!(errors[0]["code"], "AllocationTimedout");
    assert_eq!(states(&azure.nodes().await), ["running", "running"]);

    azure.call("DELETE", POOL).await;
    azure.call("GET", POOL).await;
    assert_eq!(azure.call("GET", POOL).await.status, 404);
    assert_eq!(azure.emulator.interrupted_tasks(POOL), 2);
}

#[tokio::test]
async fn a_huge_target_meets_the_quota() {
    let azure = Azure::start().await;
    azure.put(&pool([scale(i32::MAX.into(), 0)])).await.ok();
    let pool = azure.steady().await;
    assert_eq!(pool["currentDedicatedNodes"], 10_000);
    assert_eq!(
        pool["resizeOperationStatus"]["errors"][0]["code"],
        "AccountCoreQuotaReached"
    );
}

#[tokio::test]
async fn a_closed_data_plane_leaves_resource_manager_open() {
    let azure = Azure::start().await;
    azure.emulator.close_data_plane(ACCOUNT);
    azure.put(&pool([])).await.ok();
    let private = format!("{ACCOUNT}2");
    let body = json!({"location": "eastus", "properties": {"publicNetworkAccess": "Disabled"}});
    azure.send("PUT", &private, V2025, &body).await.ok();
    for account in [ACCOUNT, &private] {
        let url = azure.data_plane_url(account, "/pools/work/nodes").await;
        assert_eq!(
            azure.data_plane(&url).await.error(),
            (403, "AuthorizationFailure")
        );
    }
    assert_eq!(azure.steady().await["currentDedicatedNodes"], 2);
}
