//go:build long

package e2e_test

import (
	"runtime"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("while something else keeps every core busy", Label("long"), func() {
	BeforeEach(func() {
		for range runtime.NumCPU() {
			newWorkspace().start("timeout", "3600", "sh", "-c", "while :; do :; done")
		}
	})
	for _, p := range correctPorts {
		It(p.name+" passes 10 seeds", func() {
			for seed := 1; seed <= 10; seed++ {
				run, _ := p.gate(seed)
				Expect(run).To(exit(0))
			}
		})
	}
})
