package clients_test

import (
	"runtime/debug"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// suiteT is the real *testing.T that virtual time needs.
var suiteT *testing.T

func TestClients(t *testing.T) {
	suiteT = t
	debug.SetGCPercent(800) // as simulate does
	RegisterFailHandler(Fail)
	RunSpecs(t, "clients")
}
