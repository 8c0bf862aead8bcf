"""Short ways to write through the Core API."""

from tests.service.helpers import COLUMN, TABLE, Api, refused, succeeded
from tests.support import PART_OF, ok

DICTIONARY = "00000000-0000-0000-0000-000000030011"  # Physical Data Dictionary
NOTE = "00000000-0000-0000-0000-000000003116"
ROWS = "00000000-0000-0000-0000-000000000233"  # Loaded Rows, a whole number
OWNER = "00000000-0000-0000-0000-000000005040"
ADMIN = "00000000-0000-0000-0000-000000900002"
EVERYONE = "00000000-0000-0000-0000-000001000001"
FACT_TYPE = "00000000-0000-0000-0000-000000007500"
HEAD, TAIL = "00000000-0000-0000-0000-000000007086", "00000000-0000-0000-0000-000000007087"


class Core(Api):
    def __init__(self, server):
        super().__init__(server)
        self.catalog = server.catalog
        self.community = self.post("/communities", name=self.name)["id"]
        self.domain = self.post("/domains", name="D", communityId=self.community, typeId=DICTIONARY)["id"]

    def send(self, method, path, body=None, **fields):
        return self.http.request(method, path, json=fields if body is None else body)

    def post(self, path, body=None, **fields):
        return succeeded(self.send("POST", path, body, **fields))

    def patch(self, path, body=None, **fields):
        return succeeded(self.send("PATCH", path, body, **fields))

    def put(self, path, **fields):
        return succeeded(self.send("PUT", path, **fields))

    def delete(self, path, body=None):
        response = self.http.request("DELETE", path, json=body)
        assert response.is_success, response.text

    def is_gone(self, path):
        return self.http.get(path).status_code == 404

    def table(self, name, type=TABLE):
        return self.post("/assets", self.table_body(name, type))["id"]

    def table_body(self, name, type=TABLE, **fields):
        return {"name": name, "domainId": self.domain, "typeId": type} | fields

    def column(self, name):
        return self.table(name, COLUMN)

    def relate(self, column, table, **fields):
        return self.post("/relations", sourceId=column, targetId=table, typeId=PART_OF, **fields)

    def attributes(self, asset):
        """By id."""
        return {one["id"]: one["value"] for one in self.get("/attributes", assetId=asset)["results"]}

    def last_job(self):
        return self.catalog.jobs(1)[0]

    def undo(self, **options):
        ok(self.catalog.undo(self.last_job()["job"], **options))

    def refuses(self, status, method, path, body=None, **fields):
        """The message of a refusal that changed nothing."""
        before = self.state()
        message = refused(self.send(method, path, body, **fields), status)
        assert self.state() == before
        return message

    def state(self):
        return list(self.catalog.export(self.name, ids=True)), self.catalog.dump_model()


def legs(head, tail):
    return [{"legTypeId": HEAD, "assetId": head}, {"legTypeId": TAIL, "assetId": tail}]
