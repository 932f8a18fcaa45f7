//go:build race

package shard

func init() { alwaysDetectReentry = true }
