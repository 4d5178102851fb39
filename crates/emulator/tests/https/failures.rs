//! Pools that are accepted and then do not work, beside near misses that do.

use poolwright_emulator::Fault;
use serde_json::{Value, json};

use crate::azure::*;

/// "idle", or where the pool fails and with which code.
async fn fate(faults: &[Fault], body: &Value) -> String {
    let azure = Azure::start().await;
    azure.emulator.set_faults(faults.to_vec());
    let nodes = azure.boot(body).await;
    let pool = azure.properties().await;
    let resize_errors = pool["resizeOperationStatus"]["errors"].as_array();
    let mut codes: Vec<&Value> = resize_errors
        .into_iter()
        .flatten()
        .map(|e| &e["code"])
        .collect();
    if let Some(node) = nodes.first() {
        let failure = &node["startTaskInfo"]["failureInfo"]["code"];
        codes.extend([&node["state"], &node["errors"][0]["code"], failure]);
    }
    let words: Vec<&str> = codes.into_iter().filter_map(Value::as_str).collect();
    words.join(" ")
}

async fn expect(cases: &[(Value, &str)]) {
    for (body, expected) in cases {
        assert_eq!(fate(&[], body).await, *expected, "{body:#}");
    }
}

fn size(name: &str) -> Value {
    json!({"vmSize": name})
}

#[tokio::test]
async fn faults_fail_a_good_pool() {
    let unawaited = json!({"startTask": {"commandLine": "true", "waitForSuccess": false}});
    for (fault, change, expected) in [
        (Fault::Quota, scale(2, 0), "AccountCoreQuotaReached"),
        (
            Fault::Quota,
            scale(0, 2),
            "AccountLowPriorityCoreQuotaReached",
        ),
        (Fault::Quota, scale(0, 0), ""),
        (Fault::Allocation, scale(1, 1), "AllocationFailed"),
        (
            Fault::StartTask,
            scale(2, 0),
            "starttaskfailed FailureExitCode",
        ),
        (Fault::StartTask, unawaited, "idle FailureExitCode"),
    ] {
        assert_eq!(fate(&[fault], &pool([change])).await, expected);
    }
}

#[tokio::test]
async fn a_fault_touches_only_new_nodes_and_can_be_lifted() {
    let azure = Azure::start().await;
    azure.boot(&pool([scale(1, 0)])).await;
    azure.emulator.set_faults(vec![Fault::Quota]);
    assert_eq!(states(&azure.boot(&pool([])).await), ["idle"]);

    azure.emulator.set_faults(vec![Fault::StartTask]);
    let nodes = azure.boot(&pool([])).await;
    assert_eq!(states(&nodes), ["idle", "starttaskfailed"]);
    assert_eq!(nodes[1]["startTaskInfo"]["exitCode"], 1);
    let id = nodes[1]["id"].as_str().unwrap();
    let path = format!("/pools/work/nodes/{id}/files/startup/stderr.txt");
    let stderr = azure
        .data_plane(&azure.data_plane_url(ACCOUNT, &path).await)
        .await;
    assert!(stderr.ok().as_str().unwrap().contains("start-task fault"));
}

#[tokio::test]
async fn compute_refuses_what_the_size_cannot_do() {
    let gen2 = || vm(json!({"imageReference": {"sku": "22_04-lts-gen2"}}));
    let trusted = || vm(json!({"securityProfile": {"securityType": "trustedLaunch"}}));
    let ephemeral =
        || vm(json!({"osDisk": {"ephemeralOSDiskSettings": {"placement": "CacheDisk"}}}));
    let disks = |count| {
        let premium = json!({"storageAccountType": "Premium_LRS"});
        let disk = |lun| json!({"lun": lun, "diskSizeGB": 8, "managedDisk": premium});
        vm(json!({"dataDisks": (0..count).map(disk).collect::<Value>()}))
    };
    let one_address = || {
        let addresses = json!({"provision": "UserManaged", "ipAddressIds": ["/ip"]});
        json!({"networkConfiguration": {"subnetId": SUBNET, "publicIPAddressConfiguration": addresses}})
    };
    expect(&[
        (pool([gen2(), size("Standard_A2_v2")]), "AllocationFailed"),
        (pool([gen2(), size("Standard_D2ps_v5")]), "AllocationFailed"),
        (pool([gen2(), size("Standard_Future_v9")]), "idle"),
        (pool([trusted()]), "AllocationFailed"),
        (pool([trusted(), gen2()]), "idle"),
        (pool([ephemeral(), scale(0, 1)]), "AllocationFailed"),
        (pool([ephemeral()]), "idle"),
        (pool([disks(5)]), "AllocationFailed"),
        (pool([disks(4)]), "idle"),
        (pool([disks(1), size("Standard_A2_v2")]), "AllocationFailed"),
        (
            pool([one_address(), scale(60, 41)]),
            "AllocationFailed idle",
        ),
        (pool([one_address(), scale(60, 40)]), "idle"),
    ])
    .await;
}

#[tokio::test]
async fn start_tasks_that_cannot_launch_fail() {
    let run = |command: &str| json!({"startTask": {"commandLine": command}});
    let as_admin =
        || json!({"startTask": {"commandLine": "x", "userIdentity": {"userName": "admin"}}});
    let admin = json!({"userAccounts": [{"name": "admin", "password": "p"}]});
    let contained = json!({"startTask": {"containerSettings": {"imageName": "i"}}});
    expect(&[
        (
            pool([run("cmd /c dir")]),
            "starttaskfailed CommandProgramNotFound",
        ),
        (pool([run("cmd /c dir"), windows()]), "idle"),
        (
            pool([run("/bin/bash -c ls"), windows()]),
            "starttaskfailed CommandProgramNotFound",
        ),
        (pool([run("/bin/bash -c 'exit 1'")]), "idle"),
        (pool([as_admin()]), "starttaskfailed CommandLaunchFailed"),
        (pool([as_admin(), admin]), "idle"),
        (
            pool([run("x"), contained]),
            "starttaskfailed ContainerPoolNotSupported",
        ),
    ])
    .await;
}

#[tokio::test]
async fn nodes_that_cannot_be_prepared_are_unusable() {
    let nfs = |source: &str| {
        let mount = json!({"source": source, "relativeMountPath": "m"});
        json!({"mountConfiguration": [{"nfsMountConfiguration": mount}]})
    };
    let subnet = json!({"networkConfiguration": {"subnetId": SUBNET}});
    let docker = || vm(json!({"containerConfiguration": {"type": "DockerCompatible"}}));
    let hpc = json!({"publisher": "microsoft-dsvm", "offer": "ubuntu-hpc", "sku": "2204"});
    let blob = pool([
        json!({"mountConfiguration": [{"azureBlobFileSystemConfiguration": {
            "accountName": "a", "containerName": "c", "relativeMountPath": "m",
            "identityReference": {"resourceId": "/id"},
        }}]}),
    ]);
    let mut assigned = blob.clone();
    assigned["identity"] = json!({"type": "UserAssigned", "userAssignedIdentities": {"/ID": {}}});
    expect(&[
        (
            pool([nfs("files.internal:/x")]),
            "unusable MountConfigurationError",
        ),
        (
            pool([nfs("10.0.0.4:/x")]),
            "unusable MountConfigurationError",
        ),
        (pool([nfs("10.0.0.4:/x"), subnet]), "idle"),
        (pool([nfs("files.example.com:/x")]), "idle"),
        (
            pool([nfs("files.example.com:/x"), windows()]),
            "unusable MountConfigurationError",
        ),
        (pool([docker()]), "unusable ContainerPoolNotSupported"),
        (pool([docker(), vm(json!({"imageReference": hpc}))]), "idle"),
        (blob, "unusable NodeIdentityNotFound"),
        (assigned, "idle"),
    ])
    .await;
}
