import requests
from prometheus_client.parser import text_string_to_metric_families


class Samples(list):
    def __init__(self, text):
        families = text_string_to_metric_families(text)
        super().__init__(sample for family in families for sample in family.samples)

    def named(self, name, **labels):
        return [
            sample
            for sample in self
            if sample.name == f"zapcore_{name}" and labels.items() <= sample.labels.items()
        ]

    def __call__(self, name, **labels):
        found = self.named(name, **labels)
        assert len(found) == 1, (name, labels, found)
        return found[0].value


def scrape(stack, token):
    reply = requests.get(
        f"{stack.url}/metrics", headers={"Authorization": f"Bearer {token}"}, timeout=30
    )
    assert reply.status_code == 200, reply.text
    return Samples(reply.text)
