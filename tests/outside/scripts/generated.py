"""A client with nothing but grpcio and the code that protoc makes: generated.py CHECK CONNECTION"""

import json
import math
import queue
import sys
from pathlib import Path

import grpc
from google.protobuf import descriptor_pool, message_factory
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from paradyn.v1 import answer_pb2, client_pb2_grpc, daemon_pb2, daemon_pb2_grpc, model_pb2
from paradyn.v1 import client_pb2 as pb

SERVICE = "paradyn.v1.ClientService"
LIMIT = 4 << 20
CONNECTION = json.loads(sys.argv[2])
CPU = {"metric": "cpu"}
Code = grpc.StatusCode


def local():
    return grpc.insecure_channel(f"unix://{CONNECTION['socket']}")


def remote(with_token=True):
    port = CONNECTION["tls"]
    credentials = grpc.ssl_channel_credentials(Path(port["certificate_file"]).read_bytes())
    if with_token:
        token = grpc.access_token_call_credentials(Path(port["token_file"]).read_text())
        credentials = grpc.composite_channel_credentials(credentials, token)
    return grpc.secure_channel(port["addresses"][0], credentials)


def code_of(method, request):
    try:
        answer = method(request)
        if isinstance(answer, grpc.Call):
            next(answer)
    except grpc.RpcError as error:
        assert error.details()
        return error.code()
    return Code.OK


def whole(pages):
    first, *rest = pages
    for page in rest:
        first.MergeFrom(page)
    return first


def large(pages):
    message = whole(pages)
    assert message.ByteSize() > LIMIT, message.ByteSize()
    return message


def reflection_and_health():
    for channel in [local(), remote()]:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert SERVICE in database.get_services()
        service = descriptor_pool.DescriptorPool(database).FindServiceByName(SERVICE)
        answer = message_factory.GetMessageClass(service.methods_by_name["ListPhases"].output_type)
        call = channel.unary_unary(f"/{SERVICE}/ListPhases", None, answer.FromString)
        assert [phase.name for phase in call(b"").phases] == ["global", "start"]

        # The two versions of reflection have the same messages.
        ask = channel.stream_stream("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
        request = reflection_pb2.ServerReflectionRequest(file_containing_symbol=SERVICE)
        assert b"Served by the front end" in next(ask(iter([request.SerializeToString()])))

        check = health_pb2_grpc.HealthStub(channel).Check
        for name in ["", SERVICE]:
            status = check(health_pb2.HealthCheckRequest(service=name)).status
            assert status == health_pb2.HealthCheckResponse.SERVING
        # Enough new headers to turn the tables of both ends over.
        for index in range(200):
            check(
                health_pb2.HealthCheckRequest(), timeout=60 + index, metadata=[("x", "y" * index)]
            )
    stranger = client_pb2_grpc.ClientServiceStub(remote(with_token=False))
    assert code_of(stranger.GetStatus, pb.GetStatusRequest()) == Code.UNAUTHENTICATED


def status_codes():
    stub = client_pb2_grpc.ClientServiceStub(local())
    steps = {"name": "steps", "style": model_pb2.STYLE_COUNTER}
    stub.Announce(pb.AnnounceRequest(metric=steps))

    def read(**pair):
        return stub.Read, answer_pb2.Query(pair=pair)

    def announce(**changes):
        return stub.Announce, pb.AnnounceRequest(metric=steps | changes)

    def push(**changes):
        good = {"metric": "steps", "value": 1}
        return stub.Push, pb.PushRequest(values=[good, good | changes])

    cases = {
        Code.INVALID_ARGUMENT: [
            (stub.Read, answer_pb2.Query()),
            read(metric="cpuu"),
            read(metric="rss", focus="/Code/app/main"),
            read(metric="cpu", focus="/Nowhere" + "é" * 30_000),
            (stub.SetTunable, pb.SetTunableRequest(name="buckets", value=math.nan)),
            (stub.Watch, pb.WatchRequest(subscriptions=[{"pair": CPU}, {"pair": {"metric": "?"}}])),
            (stub.Watch, pb.WatchRequest(linger=1 << 60)),
            announce(name="=1+1"),
            announce(name="other", style=model_pb2.STYLE_UNSPECIFIED),
            announce(name="other", unit="a\nb"),
            push(value=-1),
            push(value=math.inf),
            push(end=1_800_000_000 * 10**9),
            push(start=0),
        ],
        Code.NOT_FOUND: [
            read(metric="cpu", focus="/Code/" + "é" * 30_000),
            (stub.ListResources, pb.ListResourcesRequest(path="/Code/none")),
            (stub.GetDiagnosis, pb.GetDiagnosisRequest()),
            (stub.Disable, pb.DisableRequest(pair={"metric": "rss"})),
            (stub.Watch, pb.WatchRequest(resume="another run's")),
        ],
        Code.ALREADY_EXISTS: [announce(name="CPU"), announce(unit="bytes")],
        Code.FAILED_PRECONDITION: [
            (stub.Enable, pb.EnableRequest(user=999, pair=CPU)),
            (stub.Survey, pb.SurveyRequest()),
            push(metric="cpu"),
        ],
        Code.RESOURCE_EXHAUSTED: [(stub.Push, pb.PushRequest(values=[{}] * 100_001))],
        Code.OK: [announce(name="STEPS")],
    }
    for code, calls in cases.items():
        for index, call in enumerate(calls):
            assert code_of(*call) == code, (code, index, code_of(*call))
    # A request that is refused changes nothing.
    assert [it.pair.metric for it in whole(stub.GetStatus(pb.GetStatusRequest())).instances] == [
        "steps"
    ]
    assert not whole(stub.Read(read(metric="steps")[1])).series.HasField("total")


def ending():
    channel = local()
    stub = client_pb2_grpc.ClientServiceStub(channel)
    health = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
    assert next(health).status == health_pb2.HealthCheckResponse.SERVING
    stub.Announce(pb.AnnounceRequest(metric={"name": "steps", "style": model_pb2.STYLE_COUNTER}))
    raw = {"pair": {"metric": "steps"}, "scope": {"trace": True}}
    notices = stub.Watch(pb.WatchRequest(subscriptions=[raw]))
    next(notices)
    for first, amounts in [(0, [1, 2, 3]), (3, [4])]:
        stub.Push(pb.PushRequest(values=[{"metric": "steps", "value": it} for it in amounts]))
        trace = next(notices).trace
        assert (trace.first, [record.value for record in trace.records]) == (first, amounts)
    assert stub.Stop(pb.StopRequest()).complete
    assert next(health).status == health_pb2.HealthCheckResponse.NOT_SERVING
    assert list(notices) == [] and notices.code() == Code.OK


def report_functions(channel, names):
    """Acts as a daemon on whose host function N has taken N + 1 seconds."""
    metric = {"description": "d" * 8000, "style": model_pb2.STYLE_GAUGE, "operator": 1}
    metrics = [metric | {"name": f"m{index}"} for index in range(len(names))]
    outbox = queue.Queue()
    hello = {"protocol": 1, "host": "n1", "metrics": metrics}
    outbox.put(daemon_pb2.DaemonMessage(hello=hello))
    link = daemon_pb2_grpc.DaemonServiceStub(channel).Link(iter(outbox.get, None))
    welcome = next(link).welcome
    (collection,) = [order.collect.id for order in welcome.orders if order.HasField("collect")]
    ids = range(101, 101 + len(names))
    functions = [{"id": id, "parent": 100, "name": it} for id, it in zip(ids, names, strict=True)]
    rows = {"id": collection, "resources": ids, "values": range(1, len(names) + 1)}
    reading = {"time": welcome.time, "ids": [collection], "values": [1e6], "rows": [rows]}
    batch = {
        "sequence": 1,
        "resources": [{"id": 100, "parent": 0, "name": "app"}, *functions],
        "started": [{"id": collection, "time": welcome.time // 2}],
        "readings": [reading],
        "last": True,
    }
    outbox.put(daemon_pb2.DaemonMessage(batch=batch))
    list(link)
    outbox.put(None)


def large_answers():
    channel = local()
    stub = client_pb2_grpc.ClientServiceStub(channel)
    query = answer_pb2.Query(pair=CPU | {"by": "Code"})
    stub.Enable(pb.EnableRequest(pair=query.pair))
    names = [f"f{index:03}" + "x" * 8000 for index in range(600)]
    report_functions(channel, names)

    expected = [(f"/Code/app/{name}", index + 1) for index, name in enumerate(names)]
    answer = large(stub.Read(query))
    assert [(row.path, round(row.series.total, 6)) for row in answer.rows] == expected[::-1]
    many = stub.ReadMany(pb.ReadManyRequest(queries=[{"pair": {"metric": "rss"}}, query]))
    failed, *pages = [outcome for message in many for outcome in message.outcomes]
    assert (failed.index, failed.failure.code) == (0, Code.NOT_FOUND.value[0])
    assert len(large(page.answer for page in pages if page.index == 1).rows) == len(names)
    listing = large(stub.ListResources(pb.ListResourcesRequest(path="/Code/app/*")))
    assert [resource.path for resource in listing.resources] == [path for path, _ in expected]
    assert large(stub.ListMetrics(pb.ListMetricsRequest())).metrics[-1].name == "m599"
    assert sum(len(piece.data) for piece in stub.Save(pb.SaveRequest())) > LIMIT

    notices = stub.Watch(pb.WatchRequest())
    next(notices)
    findings = [{"hypothesis": "H", "cause": name} for name in names]
    stub.Publish(pb.PublishRequest(diagnosis={"findings": findings}))
    pages = [next(notices)]
    while pages[-1].continued:
        pages.append(next(notices))
    for diagnosis in [large(pages).diagnosis, large(stub.GetDiagnosis(pb.GetDiagnosisRequest()))]:
        assert [finding.cause for finding in diagnosis.findings] == names

    for index in range(80):
        stub.Enable(pb.EnableRequest(pair={"metric": "rss", "focus": f"/Machine/{index:060000}"}))
    assert len(large(stub.GetStatus(pb.GetStatusRequest())).instances) == 81


def archive():
    for channel in [local(), remote()]:
        stub = client_pb2_grpc.ClientServiceStub(channel)
        pair = {"metric": "io_bytes"}
        series = whole(stub.Read(answer_pb2.Query(pair=pair))).series
        # Beside what the program writes, the loader reads a little.
        assert 8_192_000 <= series.total < 8_300_000
        notices = list(stub.Watch(pb.WatchRequest(subscriptions=[{"pair": pair}])))
        assert [it.WhichOneof("body") for it in notices] == ["welcome", "phase", "buckets"]
        assert notices[2].buckets.series.total == series.total
        assert code_of(stub.Enable, pb.EnableRequest(pair=CPU)) == Code.FAILED_PRECONDITION
        assert SERVICE in ProtoReflectionDescriptorDatabase(channel).get_services()


assert Path(pb.__file__).is_relative_to(Path.cwd())
globals()[sys.argv[1]]()
