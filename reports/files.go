package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const jsonName = "report.json"

// Clear makes dir ready for a report, so that an old one can never pass for the
// new. It removes the old report and its plan files, unless a person has edited
// or renamed them, or one is the file named by keep. It refuses to replace a
// report.json that is somebody else's.
func Clear(dir, keep string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("cannot write reports (%w); give --out a folder that you can write to", err)
	}
	path := filepath.Join(dir, jsonName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var old jsonReport
	if err != nil || json.Unmarshal(text, &old) != nil || old.Version == 0 || old.NotChecked == nil {
		return fmt.Errorf("%s exists and is not one of our reports; move it, or give --out another folder", path)
	}
	var names []string
	for _, f := range old.Findings {
		names = append(names, f.Replay)
	}
	if old.Error != nil {
		names = append(names, old.Error.Replay)
	}
	kept, _ := os.Stat(keep) // nil if there is nothing to keep
	for _, name := range names {
		file := filepath.Join(dir, planDir, filepath.Base(name))
		info, _ := os.Stat(file)
		if text, err := os.ReadFile(file); err == nil && strings.HasSuffix(name, digest(text)+".yaml") && !os.SameFile(info, kept) {
			os.Remove(file) // if it stays, the new report just does not name it
		}
	}
	os.Remove(filepath.Join(dir, planDir)) // only if it is empty
	return os.Remove(path)
}

// Save writes the report and its plan files into its folder.
func (r Report) Save() error {
	if err := r.SavePlans(); err != nil {
		return err
	}
	return write(filepath.Join(r.Dir, jsonName), r.JSON())
}

// SavePlans writes only the plan files.
func (r Report) SavePlans() error {
	var files []planFile
	for i := range r.Findings {
		files = append(files, fileOf(&r.Findings[i]))
	}
	if file, ok := r.problemFile(); ok {
		files = append(files, file)
	}
	for _, file := range files {
		path := r.pathOf(file)
		if _, err := os.Stat(path); err == nil {
			continue // the same plan, or a person's edit of it
		}
		if err := write(path, file.text); err != nil {
			return err
		}
	}
	return nil
}

func write(path string, text []byte) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, text, 0o644)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report (%w); give --out a folder that you can write to", err)
	}
	return nil
}
