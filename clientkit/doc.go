// Package clientkit performs an action at a provider at most once, and says
// honestly what became of it.
//
// A [Sender] writes its intent to a [Ledger] before the request leaves, and the
// outcome afterwards. An intent with no definite outcome is [Uncertain], and is
// sent again only where the provider's declared [Promises] make that safe.
package clientkit
