package e2e_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// postgres is a server of the spec's own, on loopback, which it may restart.
type postgres struct {
	programs, dir string
	port          int
	owner         *syscall.Credential
}

func startPostgres() *postgres {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	Expect(installed).NotTo(BeEmpty(), "install Debian's postgresql")
	dir, err := os.MkdirTemp("", "postgres-")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, dir)
	p := &postgres{programs: installed[len(installed)-1], dir: dir}
	if os.Geteuid() == 0 { // the server refuses to run as root
		account, err := user.Lookup("postgres")
		Expect(err).NotTo(HaveOccurred())
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		Expect(os.Chown(dir, uid, gid)).To(Succeed())
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	p.port = free.Addr().(*net.TCPAddr).Port
	free.Close()

	p.run("initdb", "--no-sync", "--auth=trust", "--username=ledger", "--encoding=UTF8", "--no-locale", "data")
	p.control("start")
	DeferCleanup(func() { p.control("stop") })
	return p
}

// control stops the server as a crash would, where the verb involves stopping.
func (p *postgres) control(verb string) {
	p.run("pg_ctl", verb, "--wait", "--pgdata=data", "--log=log", "--mode=immediate",
		fmt.Sprintf("--options=-c port=%d -c listen_addresses=127.0.0.1 -c unix_socket_directories=", p.port))
}

func (p *postgres) run(program string, args ...string) {
	cmd := exec.Command(filepath.Join(p.programs, program), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	output, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
}

func (p *postgres) url() string {
	return fmt.Sprintf("postgres://ledger@127.0.0.1:%d/postgres?sslmode=disable", p.port)
}
