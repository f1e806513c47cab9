"""One Python call as a whole process, to be timed: python -m benchmarks.calls NAME JSON"""

import importlib
import json
import sys

import jaxmotif


def fit(data, options, out):
    train = jaxmotif.read(**data)
    jaxmotif.fit(train.sequences, train.labels, **options).save(out)


def estimator(data, options, measurements):
    from jaxmotif.sklearn import SEQLClassifier, SEQLRegressor

    train = jaxmotif.read(**data)
    (SEQLRegressor if measurements else SEQLClassifier)(**options).fit(
        train.sequences, train.labels
    )


def use(data, verb, model):
    rows, loaded = jaxmotif.read(**data), jaxmotif.load(model)
    if verb == "predict":
        loaded.predict(rows.sequences)
    elif verb == "evaluate":
        loaded.evaluate(rows.sequences, rows.labels)
    elif verb == "explain":
        jaxmotif.effects.contributions(loaded, rows.sequences)
    elif verb == "sites":
        list(loaded.find_sites(rows.sequences))
    else:
        jaxmotif.html_report(loaded, rows.sequences, rows.labels)


def effects(verb, model, path, **more):
    for _ in getattr(jaxmotif.effects, verb)(jaxmotif.load(model), path, **more):
        pass


def sweep(study, config, fields, workdir):
    module = importlib.import_module(f"jaxmotif.studies.{study}")
    run = module.bias_sweep if study == "bias" else module.run_sweep
    run(workdir, **importlib.import_module(f"configs.{config}").get_config().to_dict() | fields)


def peer(name, train, test, alphabet, measure):
    """Prints its own seconds and score."""
    from benchmarks import peers

    splits = jaxmotif.read(**train), jaxmotif.read(**test)
    if name == "C++":
        print(json.dumps(peers.cpp_seql(*splits)))
    else:
        print(json.dumps(peers.scikit_learn(*splits, alphabet=alphabet, measure=measure)))


if __name__ == "__main__":
    globals()[sys.argv[1]](**json.loads(sys.argv[2]))
