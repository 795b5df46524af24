//go:build !unix

package filestore

import "os"

// sameAccess has nothing to do where a file takes its access from its folder.
func sameAccess(_, _ *os.File) error { return nil }
