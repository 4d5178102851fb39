# Stand-ins for the emulator. For Azure, delete this file and set TF_VAR_<name> instead.
proxy_password = "not-a-real-secret-proxy"
