"""Narrows a catalog and its releases together, and records in each scope what was left out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from opdocgen.catalog.catalog import Catalog, Operator
from opdocgen.catalog.merging import kernels_of
from opdocgen.catalog.release import Build, Release
from opdocgen.catalog.schema import PACKAGES, OperatorKey, qualified_name
from opdocgen.catalog.scope import Scope


def narrowed_release(release: Release, keys: Collection[OperatorKey], wanted: Scope) -> Release:
    """Keeps what the release says about these operators, and records in its scope what it no longer says."""
    scope = release.scope.within(wanted)
    in_opsets = [schema for schema in release.schemas if scope.covers_version(schema.domain, schema.version)]
    mentioned = {schema.key for schema in in_opsets}
    builds = []
    for build in release.builds:
        builds.append(replace(build, kernels=tuple(kernel for kernel in build.kernels if kernel.key in keys)))
        if not release.opsets:  # a typed file can have kernels for another source's operators
            mentioned.update(build.kernels_by_operator)
    left_out = tuple(qualified_name(*key) for key in mentioned if key not in keys and scope.covers(key))
    is_public = release.package in PACKAGES  # the name of a user's own domain may be a secret
    return replace(
        release,
        schemas=tuple(schema for schema in in_opsets if schema.key in keys),
        builds=tuple(builds),
        examples=tuple(example for example in release.examples if example.key in keys),
        opsets={name: last for name, last in release.opsets.items() if is_public or wanted.covers_domain(name)},
        scope=scope.within(Scope(left_out=left_out)),
    )


def narrowed(catalog: Catalog, operators: Sequence[Operator], wanted: Scope | None = None) -> Catalog:
    """Gives a catalog of these operators, with only the releases that say something about them."""
    keys = {operator.key for operator in operators}
    releases = [narrowed_release(release, keys, wanted or Scope()) for release in catalog.releases]
    # A build with no kernel left is kept if the operators are onnx's, or if another build has a kernel for one.
    has_onnx_schema = any(schema.source == "onnx" for operator in operators for schema in operator.versions)
    wants_kernels = has_onnx_schema or any(build.kernels for release in releases for build in release.builds)
    kept = []
    for release in releases:
        if release.schemas or release.examples or (release.builds and wants_kernels):
            kept.append(release)
    return Catalog(tuple(operators), tuple(kept))


def with_providers(build: Build, providers: Collection[str]) -> Build:
    return replace(
        build,
        providers=tuple(name for name in build.providers if name in providers),
        kernels=tuple(kernel for kernel in build.kernels if kernel.provider in providers),
    )


def only_providers(catalog: Catalog, providers: Collection[str]) -> Catalog:
    """Forgets the kernels of every other provider."""
    releases = []
    for release in catalog.releases:
        builds = (with_providers(build, providers) for build in release.builds)
        scope = release.scope.within(Scope(providers=tuple(sorted(providers))))
        kept = replace(release, builds=tuple(build for build in builds if build.providers), scope=scope)
        if kept.schemas or kept.examples or kept.builds or not release.builds:
            releases.append(kept)
    operators = (replace(each, kernels=kernels_of(releases, each.key)) for each in catalog.operators)
    return Catalog(tuple(operators), tuple(releases))
