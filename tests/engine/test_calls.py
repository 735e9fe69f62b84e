import asyncio

from hotseat.execution.cloud_calls import CloudCalls


class Ports:
    calls_at_once = 2

    def __init__(self):
        self.asked = []

    def ports_of(self, server_ids):
        self.asked.append(sorted(server_ids))
        return [{"device_id": one} for one in server_ids if one != "bare"]


def test_servers_that_ask_for_their_ports_together_share_a_call_and_a_later_one_asks_afresh():
    async def ask():
        calls = CloudCalls(cloud)
        found = await asyncio.gather(*map(calls.ports_of, ["a", "b", "bare"]))
        found.append(await calls.ports_of("a"))
        await calls.drain()
        return [[port["device_id"] for port in ports] for ports in found]

    cloud = Ports()
    assert asyncio.run(ask()) == [["a"], ["b"], [], ["a"]]
    assert cloud.asked == [["a", "b", "bare"], ["a"]]
