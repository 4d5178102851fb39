//! Pools that are refused. Each case names the property that the error must blame.

use serde_json::{Value, json};

use crate::azure::*;

/// An empty name means that the pool must be accepted.
async fn expect(cases: Vec<(&str, Value)>) {
    let azure = Azure::start().await;
    for (index, (blamed, change)) in cases.into_iter().enumerate() {
        let path = format!("{POOL}{index}");
        let reply = azure
            .send("PUT", &path, V2025, &pool([change.clone()]))
            .await;
        let status = if blamed.is_empty() { 200 } else { 400 };
        let outcome = (reply.status, reply.detail("PropertyName"));
        assert_eq!(outcome, (status, blamed), "{change:#}\n{:#}", reply.body);
        assert_eq!(azure.emulator.stored(&path).is_some(), blamed.is_empty());
    }
}

fn both(mut one: Value, other: Value) -> Value {
    merge(&mut one, &other);
    one
}

#[tokio::test]
async fn an_error_has_its_cause_in_the_details() {
    let azure = Azure::start().await;
    let refused = azure.put(&pool([json!({"taskSlotsPerNode": 9})])).await;
    let error = &refused.body["error"];
    assert_eq!(refused.error(), (400, "InvalidPropertyValue"));
    assert!(error["message"].as_str().unwrap().contains("\nRequestId:"));
    let details = json!([
        {"code": "PropertyName", "message": "taskSlotsPerNode"},
        {"code": "PropertyValue", "message": "9"},
        {"code": "Reason", "message": "It must be from 1 to 8."},
        {"code": "PropertyPath", "message": "properties.taskSlotsPerNode"},
    ]);
    assert_eq!(error["details"], details);

    let misnamed = azure
        .send("PUT", &format!("{POOL}.1"), V2025, &pool([]))
        .await;
    assert_eq!(misnamed.error(), (400, "InvalidResourceName"));
}

#[tokio::test]
#[rustfmt::skip]
async fn shape_and_scale() {
    let timeout = |text: &str| json!({"scaleSettings": {"fixedScale": {"resizeTimeout": text}}});
    let auto = |formula: &str, interval: &str| json!({"scaleSettings":
        {"fixedScale": null, "autoScale": {"formula": formula, "evaluationInterval": interval}}});
    let talking = || json!({"interNodeCommunication": "Enabled"});
    let rolling = |policy| json!({"upgradePolicy": {"mode": "rolling", "rollingUpgradePolicy": policy}});
    let automatic = || json!({"upgradePolicy":
        {"mode": "automatic", "automaticOSUpgradePolicy": {"enableAutomaticOSUpgrade": true}}});
    expect(vec![
        ("vmSize", json!({"vmSize": null})),
        ("vmSize", json!({"vmSize": 4})),
        ("vmsiez", json!({"vmsiez": "x"})),
        ("targetNodeCommunicationMode", json!({"targetNodeCommunicationMode": "Default"})),
        ("interNodeCommunication", json!({"interNodeCommunication": "On"})),
        ("displayName", json!({"displayName": "x".repeat(1025)})),
        ("name", json!({"metadata": [{"name": "", "value": "v"}]})),
        ("scaleSettings", json!({"scaleSettings": {"autoScale": {"formula": "x"}}})),
        ("", json!({"scaleSettings": null})),
        ("targetLowPriorityNodes", scale(0, -1)),
        ("targetDedicatedNodes", scale(i64::MAX, 0)),
        ("resizeTimeout", timeout("15m")),
        ("resizeTimeout", timeout("PT299S")),
        ("", timeout("PT5M")),
        ("evaluationInterval", auto("x = 1;", "PT169H")),
        ("formula", auto(&"x = 1;".repeat(101), "PT5M")),
        ("", auto(&"x = 1; // a; b\n".repeat(100), "PT168H")),
        ("interNodeCommunication", both(talking(), scale(1, 1))),
        ("", both(talking(), scale(0, 1))),
        ("maxBatchInstancePercent", rolling(json!({"maxBatchInstancePercent": 4}))),
        ("maxBatchInstancePercent", rolling(json!({"maxBatchInstancePercent": 30, "maxUnhealthyInstancePercent": 20}))),
        ("enableCrossZoneUpgrade", rolling(json!({"enableCrossZoneUpgrade": false}))),
        ("enableAutomaticOSUpgrade", both(automatic(), windows())),
        ("version", both(automatic(), vm(json!({"imageReference": {"version": "1.0"}})))),
        ("", automatic()),
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn images_and_machines() {
    let by_id = |id: &str, agent: &str| vm(json!({"nodeAgentSkuId": agent,
        "imageReference": {"publisher": null, "offer": null, "sku": null, "id": id}}));
    let gallery = "/providers/Microsoft.Compute/galleries/g/images/i";
    let disk = |lun| json!({"lun": lun, "diskSizeGB": 8});
    expect(vec![
        ("sku", vm(json!({"imageReference": {"sku": null}}))),
        ("imageReference", vm(json!({"imageReference": {"id": gallery}}))),
        ("nodeAgentSkuId", vm(json!({"nodeAgentSkuId": "batch.node.ubuntu 24.04"}))),
        ("", vm(json!({"imageReference": {"sku": "not-in-the-catalog"}}))),
        ("", by_id(gallery, "batch.node.ubuntu 24.04")),
        ("nodeAgentSkuId", by_id(gallery, "batch.node.ubuntu 20.04")),
        ("id", by_id("/providers/Microsoft.Compute/images/i", "batch.node.ubuntu 24.04")),
        ("vmSize", json!({"vmSize": "Standard_A1"})),
        ("windowsConfiguration", vm(json!({"windowsConfiguration": {"enableAutomaticUpdates": true}}))),
        ("lun", vm(json!({"dataDisks": [disk(64)]}))),
        ("lun", vm(json!({"dataDisks": [disk(1), disk(1)]}))),
        ("uefiSettings", vm(json!({"securityProfile": {"uefiSettings": {"vTpmEnabled": true}}}))),
        ("", vm(json!({"securityProfile": {"securityType": "", "uefiSettings": {"vTpmEnabled": false}}}))),
        ("customerManagedKey", vm(json!({"diskEncryptionConfiguration": {"customerManagedKey": {"keyUrl": "u"}}}))),
    ]).await;
}

#[tokio::test]
async fn retirement_follows_the_day() {
    let certificates = pool([json!({"certificates": [{"id": "/c"}]})]);
    for (day, body, blamed) in [
        ("2027-06-30", &pool([]), ""),
        ("2027-07-01", &pool([]), "imageReference"),
        ("2024-02-29", &certificates, ""),
        ("2024-03-01", &certificates, "certificates"),
    ] {
        let mut options = options();
        options.today = day.parse().unwrap();
        let reply = Azure::with(options)
            .await
            .send("PUT", POOL, V2024, body)
            .await;
        assert_eq!(
            (reply.status == 200, reply.detail("PropertyName")),
            (blamed.is_empty(), blamed)
        );
    }
}

#[tokio::test]
async fn resource_tags_need_a_user_subscription_account() {
    let azure = Azure::start().await;
    let tagged = pool([json!({"resourceTags": {"team": "render"}})]);
    for (mode, status) in [("BatchService", 400), ("UserSubscription", 200)] {
        let account = json!({"location": "eastus", "properties": {"poolAllocationMode": mode}});
        azure.send("PUT", ACCOUNT, V2024, &account).await.ok();
        assert_eq!(azure.send("PUT", POOL, V2024, &tagged).await.status, status);
    }
}

#[tokio::test]
#[rustfmt::skip]
async fn software_and_mounts() {
    let file = |file| json!({"startTask": {"commandLine": "x", "resourceFiles": [file]}});
    let user = |user| json!({"userAccounts": [both(json!({"name": "u", "password": "p"}), user)]});
    let nfs = json!({"nfsMountConfiguration": {"source": "a.example:/x", "relativeMountPath": "m"}});
    let blob = json!({"accountName": "a", "containerName": "c", "relativeMountPath": "m"});
    expect(vec![
        ("commandLine", json!({"startTask": {"waitForSuccess": true}})),
        ("userIdentity", json!({"startTask": {"commandLine": "x", "userIdentity": {}}})),
        ("resourceFiles[0]", file(json!({"filePath": "f"}))),
        ("filePath", file(json!({"httpUrl": "u"}))),
        ("blobPrefix", file(json!({"httpUrl": "u", "filePath": "f", "blobPrefix": "p"}))),
        ("filePath", file(json!({"httpUrl": "u", "filePath": "a/../../f"}))),
        ("", file(json!({"httpUrl": "u", "filePath": "a/../f..g"}))),
        ("name", user(json!({"name": "u".repeat(21)}))),
        ("linuxUserConfiguration", user(json!({"linuxUserConfiguration": {"uid": 5}}))),
        ("windowsUserConfiguration", user(json!({"windowsUserConfiguration": {}}))),
        ("type", vm(json!({"containerConfiguration": {"type": ""}}))),
        ("password", vm(json!({"containerConfiguration": {"type": "DockerCompatible", "containerRegistries": [{"username": "u"}]}}))),
        ("type", vm(json!({"extensions": [{"name": "e", "publisher": "p", "type": "CustomScript"}]}))),
        ("applicationPackages", json!({"applicationPackages": vec![json!({"id": "/a"}); 11]})),
        ("mountConfiguration", json!({"mountConfiguration": vec![nfs; 11]})),
        ("mountConfiguration[0]", json!({"mountConfiguration": [{}]})),
        ("azureBlobFileSystemConfiguration", json!({"mountConfiguration": [{"azureBlobFileSystemConfiguration": blob}]})),
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn networks() {
    let network = |network| json!({"networkConfiguration": network});
    let ssh = || json!({"name": "ssh", "protocol": "TCP", "backendPort": 22,
        "frontendPortRangeStart": 1, "frontendPortRangeEnd": 40});
    let endpoints = |list| network(json!({"endpointConfiguration": {"inboundNatPools": list}}));
    let endpoint = |change| endpoints(json!([both(ssh(), change)]));
    let allow = || json!({"priority": 150, "access": "Allow", "sourceAddressPrefix": "10.0.0.0/8"});
    let rule = |change| endpoint(json!({"networkSecurityGroupRules": [both(allow(), change)]}));
    let private = network(json!({"publicIPAddressConfiguration": {"provision": "NoPublicIPAddresses"}}));
    expect(vec![
        ("subnetId", network(json!({"subnetId": GROUP}))),
        ("", network(json!({"subnetId": SUBNET.to_lowercase()}))),
        ("dynamicVnetAssignmentScope", network(json!({"dynamicVnetAssignmentScope": "job"}))),
        ("", endpoint(json!({}))),
        ("inboundNatPools", both(private, endpoint(json!({})))),
        ("inboundNatPools", endpoints(json!(vec![ssh(); 6]))),
        ("name", endpoint(json!({"name": "ssh-"}))),
        ("backendPort", endpoint(json!({"backendPort": 29876}))),
        ("frontendPortRangeEnd", endpoint(json!({"frontendPortRangeEnd": 39}))),
        ("frontendPortRangeStart", endpoint(json!({"frontendPortRangeEnd": 50000}))),
        ("frontendPortRangeStart", endpoints(json!([ssh(), both(ssh(), json!({"name": "b", "backendPort": 80}))]))),
        ("priority", rule(json!({"priority": 149}))),
        ("priority", endpoint(json!({"networkSecurityGroupRules": [allow(), allow()]}))),
        ("sourceAddressPrefix", rule(json!({"sourceAddressPrefix": "10.0.0.0/33"}))),
        ("sourcePortRanges[0]", rule(json!({"sourcePortRanges": ["65536"]}))),
        ("sourcePortRanges", rule(json!({"sourcePortRanges": ["1-10", "10"]}))),
        ("", rule(json!({"sourceAddressPrefix": "Storage.WestEurope", "sourcePortRanges": ["1-10", "11"]}))),
    ]).await;
}
