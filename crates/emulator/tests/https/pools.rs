//! Reading and changing a pool through Resource Manager.

use serde_json::{Value, json};

use crate::azure::*;

fn with_secrets() -> Value {
    let registry = json!({"username": "u", "password": "hunter2"});
    pool([
        json!({"userAccounts": [{"name": "u", "password": "hunter2"}]}),
        vm(json!({
            "containerConfiguration": {"type": "DockerCompatible", "containerRegistries": [registry]},
            "extensions":
                [{"name": "e", "publisher": "p", "type": "t", "protectedSettings": {"k": "hunter2"}}],
        })),
    ])
}

#[tokio::test]
async fn a_read_respells_fills_in_and_drops_filler() {
    let azure = Azure::start().await;
    let mut body = pool([json!({
        "displayName": "",
        "metadata": [],
        "scaleSettings": {"fixedScale": {"resizeTimeout": "PT60M", "nodeDeallocationOption": "terminate"}},
        "networkConfiguration": {"dynamicVnetAssignmentScope": "none"},
        "upgradePolicy": {"mode": "manual", "rollingUpgradePolicy": {"pauseTimeBetweenBatches": "PT0S"}},
        "startTask": {"commandLine": "true", "resourceFiles": []},
    })]);
    body["identity"] = json!({"type": "None", "userAssignedIdentities": null});
    let created = azure.put(&body).await;
    assert_eq!(created.header("retry-after"), "0");
    assert_eq!(created.body["etag"], created.header("etag"));
    assert_eq!(created.body.get("identity"), None);

    let (start, steady) = ("2026-12-25T00:00:00Z", "2026-12-25T00:01:00Z");
    let expected = json!({
        "vmSize": "STANDARD_D2S_V3",
        "deploymentConfiguration": {"virtualMachineConfiguration": {
            "imageReference": {
                "publisher": "Canonical", "offer": "0001-com-ubuntu-server-jammy",
                "sku": "22_04-lts", "version": "latest",
            },
            "nodeAgentSkuId": "batch.node.ubuntu 22.04",
        }},
        "scaleSettings": {"fixedScale":
            {"targetDedicatedNodes": 2, "targetLowPriorityNodes": 0, "resizeTimeout": "PT1H"}},
        "networkConfiguration": {"dynamicVnetAssignmentScope": "None"},
        "upgradePolicy": {"mode": "Manual", "rollingUpgradePolicy": {"pauseTimeBetweenBatches": "P0D"}},
        "startTask": {
            "commandLine": "true", "maxTaskRetryCount": 0, "waitForSuccess": true,
            "userIdentity": {"autoUser": {"scope": "Pool", "elevationLevel": "NonAdmin"}},
        },
        "interNodeCommunication": "Disabled",
        "taskSlotsPerNode": 1,
        "taskSchedulingPolicy": {"nodeFillType": "Spread"},
        "creationTime": start, "lastModified": start,
        "provisioningState": "Succeeded", "provisioningStateTransitionTime": start,
        "allocationState": "Steady", "allocationStateTransitionTime": steady,
        "currentDedicatedNodes": 2, "currentLowPriorityNodes": 0,
        "resizeOperationStatus": {
            "targetDedicatedNodes": 2, "resizeTimeout": "PT1H",
            "nodeDeallocationOption": "Terminate", "startTime": start,
        },
    });
    assert_eq!(azure.steady().await, expected);
}

#[tokio::test]
async fn secrets_are_held_but_never_read_and_survive_an_echo() {
    let azure = Azure::start().await;
    let created = azure.put(&with_secrets()).await.ok();
    let read = azure.steady().await;
    assert!(!format!("{created}{read}").contains("hunter2"));

    azure.patch(read).await.ok();
    azure.put(&with_secrets()).await.ok();
    let held = azure.emulator.stored(POOL).unwrap().to_string();
    assert_eq!(held.matches("hunter2").count(), 3);

    let rotated = json!({"userAccounts": [{"name": "u", "password": "new"}]});
    assert_eq!(
        azure.patch(rotated).await.error(),
        (400, "PropertyCannotBeUpdated")
    );
    let renamed = json!({"userAccounts": [{"name": "other"}]});
    assert_eq!(
        azure.patch(renamed).await.error(),
        (400, "MissingRequiredProperty")
    );
}

#[tokio::test]
async fn a_patch_replaces_what_it_sends_and_a_put_everything() {
    let azure = Azure::start().await;
    let task = json!({"commandLine": "a", "maxTaskRetryCount": 3});
    let labels = json!([{"name": "a", "value": ""}]);
    let body = pool([json!({"startTask": task, "metadata": labels})]);
    azure.put(&body).await.ok();

    let patched = azure
        .patch(json!({"startTask": {"commandLine": "b"}}))
        .await
        .ok();
    assert_eq!(patched["properties"]["startTask"]["maxTaskRetryCount"], 0);
    assert_eq!(patched["properties"]["metadata"], labels);

    let cleared = azure
        .patch(json!({"startTask": {}, "metadata": []}))
        .await
        .ok();
    azure.put(&body).await.ok();
    let reset = azure.put(&pool([])).await.ok();
    for pool in [cleared, reset] {
        assert_eq!(pool["properties"].get("startTask"), None);
        assert_eq!(pool["properties"].get("metadata"), None);
    }
}

#[tokio::test]
async fn an_echoed_identity_is_refused() {
    let azure = Azure::start().await;
    let id = format!("{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/id");
    let mut body = pool([]);
    body["identity"] = json!({"type": "UserAssigned", "userAssignedIdentities": {id: {}}});
    let read = azure.put(&body).await.ok();
    assert_eq!(
        azure.put(&read).await.error(),
        (400, "InvalidIdentityValues")
    );
    assert_eq!(
        azure.patch(json!({})).await.ok()["identity"],
        read["identity"]
    );

    let patch = async |kind| {
        let body = json!({"identity": {"type": kind}});
        azure.send("PATCH", POOL, V2025, &body).await
    };
    assert_eq!(
        patch("UserAssigned").await.error(),
        (400, "MissingIdentityIds")
    );
    assert_eq!(
        patch("SystemAssigned").await.error(),
        (400, "InvalidIdentityType")
    );
    assert_eq!(patch("None").await.ok().get("identity"), None);
}

#[tokio::test]
async fn the_communication_mode_changes_only_at_zero_nodes() {
    let azure = Azure::start().await;
    let set_mode = async |mode| {
        let body = json!({"properties": {"targetNodeCommunicationMode": mode}});
        azure.send("PATCH", POOL, V2024, &body).await
    };
    azure.put(&pool([])).await.ok();
    assert_eq!(
        set_mode("Simplified").await.error(),
        (400, "PropertyCannotBeUpdated")
    );
    azure.steady().await;
    set_mode("Default").await.ok();
    set_mode("").await.ok();
    let refused = set_mode("Simplified").await;
    assert_eq!(
        refused.detail("PropertyPath"),
        "properties.targetNodeCommunicationMode"
    );

    azure.patch(scale(0, 0)).await.ok();
    azure.steady().await;
    set_mode("Simplified").await.ok();
    let newer = azure.patch(scale(1, 0)).await.ok();
    assert!(!newer.to_string().contains("NodeCommunicationMode"));
    let older = Response::of(azure.request("GET", POOL, V2024)).await.ok();
    assert_eq!(
        older["properties"]["targetNodeCommunicationMode"],
        "Simplified"
    );
    assert_eq!(
        older["properties"]["currentNodeCommunicationMode"],
        "Simplified"
    );
}

#[tokio::test]
async fn spelling_out_a_default_is_no_change() {
    let azure = Azure::start().await;
    azure.boot(&pool([])).await;
    let same = pool([
        vm(json!({"imageReference": {"publisher": "CANONICAL"}})),
        json!({"vmSize": "standard_d2s_v3", "networkConfiguration": {
            "dynamicVnetAssignmentScope": "none",
            "enableAcceleratedNetworking": false,
            "publicIPAddressConfiguration": {"ipAddressIds": [], "provision": "BatchManaged"},
        }}),
    ]);
    assert_eq!(
        azure.put(&same).await.ok()["properties"]["allocationState"],
        "Steady"
    );
    let bigger = azure
        .put(&pool([json!({"vmSize": "Standard_D4s_v3"})]))
        .await;
    assert_eq!(bigger.detail("PropertyName"), "vmSize");
}

#[tokio::test]
async fn each_version_has_its_own_shape_and_keeps_the_others() {
    let azure = Azure::start().await;
    let old_disk = json!({"lun": 0, "diskSizeGB": 8, "storageAccountType": "Premium_LRS"});
    let managed = json!({"storageAccountType": "Premium_LRS", "diskEncryptionSet": {"id": "/set"}});
    let new_disk = json!({"lun": 0, "diskSizeGB": 8, "managedDisk": managed});
    let with_disk = |disk: &Value| pool([vm(json!({"dataDisks": [disk]})), scale(0, 0)]);
    for (version, disk) in [(V2025, &old_disk), (V2024, &new_disk)] {
        let refused = azure.send("PUT", POOL, version, &with_disk(disk)).await;
        assert_eq!(refused.error(), (400, "InvalidRequestBody"));
    }

    azure.put(&with_disk(&new_disk)).await.ok();
    let older = azure
        .send("PATCH", POOL, V2024, &with_disk(&old_disk))
        .await
        .ok();
    assert_eq!(vm_of(&older["properties"])["dataDisks"], json!([old_disk]));
    assert_eq!(older.get("systemData"), None);
    assert_eq!(
        vm_of(&azure.properties().await)["dataDisks"],
        json!([new_disk])
    );

    // What is kept follows the disk, wherever it now is in the list.
    let added = json!({"lun": 1, "diskSizeGB": 8});
    let reordered = pool([vm(json!({"dataDisks": [added, old_disk]})), scale(0, 0)]);
    azure.send("PATCH", POOL, V2024, &reordered).await.ok();
    assert_eq!(
        vm_of(&azure.properties().await)["dataDisks"],
        json!([added, new_disk])
    );
}

#[tokio::test]
async fn etags_change_on_writes_and_guard_them() {
    let azure = Azure::start().await;
    let put_if = async |header: &str, value: &str| {
        let request = azure.request("PUT", POOL, V2025).header(header, value);
        Response::of(request.json(&pool([]))).await
    };
    assert_eq!(
        put_if("if-match", "*").await.error(),
        (412, "ConditionNotMet")
    );
    let first = put_if("if-none-match", "*").await;
    let etag = first.header("etag");
    assert_eq!(put_if("if-none-match", "*").await.status, 412);
    azure.steady().await;
    assert_eq!(azure.call("GET", POOL).await.header("etag"), etag);
    assert_ne!(put_if("if-match", etag).await.ok()["etag"], etag);
    assert_eq!(put_if("if-match", etag).await.status, 412);
}

#[tokio::test]
async fn a_resize_blocks_another_until_it_is_stopped() {
    let azure = Azure::start().await;
    let stop = format!("{POOL}/stopResize");
    azure.put(&pool([])).await.ok();
    azure.patch(scale(2, 0)).await.ok();
    assert_eq!(
        azure.patch(scale(3, 0)).await.error(),
        (409, "PoolBeingResized")
    );

    let stopping = azure.call("POST", &stop).await.ok();
    assert_eq!(stopping["properties"]["allocationState"], "Stopping");
    let stopped = azure.steady().await;
    assert_eq!(
        stopped["resizeOperationStatus"]["errors"][0]["code"],
        "ResizeStopped"
    );
    assert_eq!(stopped["currentDedicatedNodes"], 0);
    assert_eq!(azure.call("POST", &stop).await.status, 409);

    azure.patch(scale(3, 0)).await.ok();
    assert_eq!(
        azure.steady().await["resizeOperationStatus"].get("errors"),
        None
    );
}

#[tokio::test]
async fn autoscale_replaces_fixed_scale_until_it_is_disabled() {
    let azure = Azure::start().await;
    azure.boot(&pool([])).await;
    let formula = "$TargetDedicatedNodes = 0;";
    azure
        .patch(json!({"scaleSettings": {"autoScale": {"formula": formula}}}))
        .await
        .ok();
    let scaling = azure.steady().await;
    let settings = json!({"autoScale": {"formula": formula, "evaluationInterval": "PT15M"}});
    assert_eq!(scaling["scaleSettings"], settings);
    assert_eq!(scaling["currentDedicatedNodes"], 0);
    assert_eq!(
        scaling["autoScaleRun"]["results"],
        "$TargetDedicatedNodes=0;$TargetLowPriorityNodes=0;$NodeDeallocationOption=requeue"
    );

    azure
        .call("POST", &format!("{POOL}/disableAutoScale"))
        .await
        .ok();
    let fixed = azure.properties().await;
    assert_eq!(
        fixed["scaleSettings"]["fixedScale"]["targetDedicatedNodes"],
        0
    );
    assert_eq!(fixed.get("autoScaleRun"), None);
}

#[tokio::test]
async fn deleting_takes_polls_and_a_successor_starts_later() {
    let azure = Azure::start().await;
    azure.boot(&pool([])).await;
    let accepted = azure.call("DELETE", POOL).await;
    assert_eq!(
        (accepted.status, accepted.header("retry-after")),
        (202, "0")
    );
    let deleting = azure.emulator.stored(POOL).unwrap()["properties"].take();
    assert_eq!(deleting["provisioningState"], "Deleting");
    assert_eq!(
        azure.put(&pool([])).await.error(),
        (409, "PoolBeingDeleted")
    );

    let operation = accepted.header("location");
    assert_eq!(azure.follow(operation).await.status, 202);
    assert_eq!(azure.follow(operation).await.ok(), "");
    assert_eq!(azure.call("GET", POOL).await.error(), (404, "PoolNotFound"));
    assert_eq!(azure.call("DELETE", POOL).await.status, 204);

    let successor = azure.put(&pool([])).await.ok();
    assert!(successor["properties"]["creationTime"].as_str() > deleting["lastModified"].as_str());
}

#[tokio::test]
async fn pools_are_listed_in_pages() {
    let azure = Azure::start().await;
    for path in ["/pools/a", "/pools/B", "/pools/c", "2/pools/elsewhere"] {
        azure
            .send("PUT", &format!("{ACCOUNT}{path}"), V2025, &pool([]))
            .await
            .ok();
    }
    let url = format!(
        "{}{ACCOUNT}/pools?api-version={V2025}&maxresults=2",
        azure.base
    );
    let first = azure.follow(&url).await.ok();
    let last = azure.follow(first["nextLink"].as_str().unwrap()).await.ok();
    let pages = [&first, &last].map(|page| page["value"].as_array().unwrap().clone());
    let names: Vec<_> = pages.iter().flatten().map(|pool| &pool["name"]).collect();
    assert_eq!(names, ["a", "B", "c"]);
    assert_eq!(last.get("nextLink"), None);
}
