// Package loader moves Kafka topics into dated files, exactly once.
//
// [Run] loads what is new. [Verify], [Status], [Reset] and [Compact] look after
// what has been loaded. All take the same [Config], print nothing, and may run
// beside each other, on any number of machines. [Delegate] and [RunTask] spread
// one load over many processes.
//
// # The commit
//
// Each partition has a state in an [offsets.Store]. Every write to it is a
// compare-and-set, so its version fences out a run that has been overtaken. A
// chunk of records is
//
//  1. staged: written and closed in a directory of its own;
//  2. intended: its renames are stored in the state;
//  3. published: its manifest is renamed into the ledger, then its files into place;
//  4. committed: the offset moves and the intent is cleared, in one write.
//
// A crash before 2 leaves files that nobody sees, which the next run deletes. A
// crash after it leaves an intent, which the next run finishes and never makes
// anew. A staged file can be renamed only once, so it is published only once.
//
// # Errors
//
// An error matches [ErrUsage], is a [*Refusal], matches [ErrHeld], or is a
// failure after which running again is safe. When partitions fail in different
// ways, the error lists them and matches the gravest.
package loader
