from soundscape_gen.corpora.aae_tts.brat import read_essays
from soundscape_gen.corpora.aae_tts.queries import graph_queries
from soundscape_gen.formats.problems import refuse
from tests.corpora.samples import write_essays


def test_queries_follow_the_paths_of_the_graph(tmp_path):
    [essay] = read_essays(write_essays(tmp_path, ["essay001"]), refuse)
    queries = list(graph_queries(essay))
    assert [(q.query_type, q.hop_count, " ".join(one.id for one in q.evidence)) for q in queries] == [
        ("claim_support", 2, "T1 T2"),
        ("claim_rebuttal", 2, "T1 T5"),
        ("claim_rebuttal_counter", 3, "T1 T5 T7"),
        ("claim_support", 2, "T2 T3"),
        ("support_chain", 3, "T2 T3 T4"),
        ("claim_support", 2, "T5 T6"),
        ("claim_rebuttal", 2, "T5 T7"),
        ("theme_comparison", 2, "T2 T5"),
    ]
    assert queries[2].question == (
        "The speaker who holds that “towns need bees” is the FOR side. Which objection of the AGAINST side "
        "to “towns need bees” gets an answer, and what is that answer?"
    )
    assert queries[2].reference_answer == (
        "The AGAINST side objects that “hives are a risk”. The FOR side counters that “stings are rare”."
    )
    assert not any(query.evidence[-1].text in query.question for query in queries)
