package storetest_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestStoreTest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "storetest")
}
