---
namespace: berth
name: kubespray
version: 0.1.0
description: OpenStack infrastructure for a kubespray cluster
readme: README.md
authors:
  - The Berth authors
license:
  - Apache-2.0
tags:
  - cloud
  - infrastructure
  - kubernetes
  - openstack
# An install from git keeps the Go source, so that the binary can be built in place.
build_ignore:
  - .*
  - bin
  - contrib
  - dist
  - library
  - test
