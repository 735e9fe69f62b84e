import pytest

from hotseat.address import Address
from hotseat.diagnostics import Problems
from hotseat.template.library import Library
from hotseat.template.paths import join
from support.templates import errors, hot, said


def library_of(files):
    def fetch(name):
        if name not in files:
            raise FileNotFoundError(2, "No such file or directory")
        return files[name] if isinstance(files[name], bytes) else files[name].encode()

    return Library(fetch=fetch)


def using(file):
    return hot(f"resources:\n  inner: {{type: '{file}'}}")


def gather(files, root="main.yaml"):
    library, problems = library_of(files), Problems()
    library.gather(root, problems)
    return library, problems


def environment(*texts):
    files = {f"env/{number}.yaml": text for number, text in enumerate(texts)}
    library, problems = library_of({**files, "main.yaml": hot(""), "w.yaml": hot("")}), Problems()
    root = library.template("main.yaml", problems)
    return library.environment(list(files), root, problems), problems


@pytest.mark.parametrize(
    ("base", "reference", "name"),
    [
        ("main.yaml", "./a.yaml", "a.yaml"),
        ("/t/lib/main.yaml", "../a.yaml", "/t/a.yaml"),
        ("/t/main.yaml", "http://h.example/a.yaml", "http://h.example/a.yaml"),
        ("http://h.example/t/main.yaml", "lib/a.yaml", "http://h.example/t/lib/a.yaml"),
        ("http://h.example/t/main.yaml", "/etc/a", "http://h.example/etc/a"),
    ],
)
def test_a_file_is_named_relative_to_the_one_that_names_it(base, reference, name):
    assert join(base, reference) == name


def test_a_stack_needs_only_the_files_that_were_gathered():
    files = {
        "main.yaml": hot("outputs: {o: {value: {get_file: lib/stack.yaml}}}"),
        "lib/stack.yaml": using("a.yml"),
        "lib/a.yml": hot("outputs: {o: {value: {get_file: ../logo}}}").encode("utf-16"),
        "logo": b"\x89PNG",
        "unrelated": "",
    }
    library, problems = gather(files)
    assert said(problems) == []
    stored = Library(library.files)
    assert stored.files.keys() == files.keys() - {"unrelated"}
    assert stored.text("logo") == "iVBORw=="
    assert stored.inline(files["lib/stack.yaml"], "inline", problems).file == "lib/stack.yaml"


def test_a_missing_file_is_reported_with_the_chain_that_led_to_it():
    _, problems = gather({"main.yaml": using("a.yaml"), "a.yaml": using("b.yaml")})
    [found] = problems
    assert str(found) == "a.yaml:3:17: cannot read b.yaml: no such file or directory"
    assert [str(step) for step in found.trail] == ["main.yaml:3:17"]


def test_a_template_that_includes_itself_is_refused():
    _, problems = gather({"main.yaml": using("a.yaml"), "a.yaml": using("main.yaml")})
    assert errors(problems) == [
        "a.yaml:3:17: a template includes itself: main.yaml -> a.yaml -> main.yaml"
    ]


def test_endless_nesting_under_ever_new_names_is_refused():
    problems = Problems()
    Library(fetch=lambda name: using("deeper/a.yaml").encode()).gather("a.yaml", problems)
    assert "nested deeper than 100 levels" in errors(problems)[0]


def test_a_template_from_a_url_cannot_read_local_files():
    root = "http://h.example/main.yaml"
    files = {root: hot("outputs: {o: {value: {get_file: 'file:///key'}}}"), "file:///key": "key"}
    library, problems = gather(files, root)
    assert "cannot read the local file" in errors(problems)[0]
    assert list(library.files) == [root]


def test_a_parsed_template_tells_each_run_of_its_mistakes():
    library = Library({"a.yaml": hot("resources: {r: {}}")})
    first, second = Problems(), Problems()
    assert library.template("a.yaml", first) is library.template("a.yaml", second)
    assert errors(first) == errors(second) == ["a.yaml:2:13: resource 'r' has no 'type'"]


def test_hooks_and_restrictions_follow_wildcards_down_the_stack():
    merged, _ = environment("""
        resource_registry:
          resources:
            "web*": {hooks: pre-create, "*": {server: {hooks: [pre-update, post-delete]}}}
            web: {hooks: pre-delete, restricted_actions: replace}
    """)
    assert merged.hooks(Address("web")) == {"pre-create", "pre-delete"}
    assert merged.hooks(Address("web2/0/server")) == {"pre-update", "post-delete"}
    assert merged.hooks(Address("db/web")) == set()
    assert merged.restricted_actions(Address("web")) == {"replace"}


def test_a_template_that_overrides_a_type_can_use_that_type():
    merged, _ = environment("resource_registry: {OS::Neutron::Net: ../w.yaml}")
    assert merged.resolve("OS::Quantum::Net", Address("a")) == "w.yaml"
    assert merged.resolve("OS::Quantum::Net", Address("a/b"), skip=["w.yaml"]) == "OS::Neutron::Net"


@pytest.mark.parametrize(
    ("texts", "warning"),
    [
        (["resource_registry: {'A::*': 'B::*', A::X: C::X}"], "A::* comes first"),
        (["resource_registry: {'A::*': ../w.yaml}"], "a wildcard cannot be mapped to a template"),
        (["resource_registry: {resources: {'a*': {A::X: B::X}}}"], "under a resource's exact name"),
        (["resource_registry: {resources: {a: {hooks: pre-create}}}"] * 2, "replaces all"),
        (["event_sinks: [{type: zaqar-queue}]"], "event_sinks has no effect"),
    ],
)
def test_what_an_environment_says_in_vain_is_warned_of(texts, warning):
    [found] = said(environment(*texts)[1])
    assert warning in found
