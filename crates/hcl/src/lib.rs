//! A static evaluator for Terraform and OpenTofu configurations.
