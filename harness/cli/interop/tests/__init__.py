"""Tests of the binary with real SDKs, gateways, browsers and signals."""
