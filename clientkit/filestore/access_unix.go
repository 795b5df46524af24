//go:build unix

package filestore

import (
	"errors"
	"os"
	"syscall"
)

// sameAccess gives a new file the owner and mode of the one that it replaces, so
// that compacting as root does not lock the job out of its ledger.
func sameAccess(file, old *os.File) error {
	info, err := old.Stat()
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	if owner.Nlink > 1 {
		return errors.New("it has another hard link, which compacting would leave behind as a second ledger; remove that link first")
	}
	return errors.Join(file.Chown(int(owner.Uid), int(owner.Gid)), file.Chmod(info.Mode().Perm()))
}
