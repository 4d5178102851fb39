//! An Azure Resource Manager client that waits for working nodes.
