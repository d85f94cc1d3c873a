"""All of Google that an upload needs, on loopback."""

import json
from pathlib import Path

from profiler_server import ProfilerServer
from token_server import PROJECT, TokenServer


class Cloud:
    """run(*cloud.flags, file) uploads; cloud.uploads then lists the calls that succeeded."""

    def __init__(self, folder, certificates, key):
        self.project = PROJECT
        self.tokens = TokenServer(key, certificates)
        self.api = ProfilerServer(certificates, self.tokens.issued)
        self.calls, self.uploads = self.api.calls, self.api.uploads
        self.key_file = Path(folder) / "service-account.json"
        self.key_file.write_text(json.dumps(self.tokens.key_file(), indent=2))
        self.network_flags = [f"-api_addr={self.api.address}", f"-ca_file={certificates.ca}"]
        self.flags = [f"-project_id={PROJECT}", *self.network_flags,
                      f"-credentials={self.key_file}"]

    def close(self):
        self.api.close()
        self.tokens.close()
