# Stand-ins for the emulator. For Azure, delete this file and set TF_VAR_<name> instead.
storage_key      = "not-a-real-secret-storage"
archive_password = "not-a-real-secret-archive"
