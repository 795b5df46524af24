module github.com/onceproof/onceproof/bench

go 1.26.0

require github.com/onceproof/onceproof v0.0.0

require (
	github.com/goccy/go-yaml v1.19.2 // indirect
	github.com/gorilla/mux v1.8.1 // indirect
	golang.org/x/text v0.45.0 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)

replace github.com/onceproof/onceproof => ../
