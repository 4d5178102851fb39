# Stand-ins for the emulator. For Azure, delete this file and set TF_VAR_<name> instead.
user_password = "not-a-real-secret-Windows-1"
storage_key   = "not-a-real-secret-storage"
