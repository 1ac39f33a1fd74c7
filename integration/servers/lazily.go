package servers

import "sync"

// lazily starts a server when it is first asked for, and gives later callers
// the same result. Different names start in parallel.
func lazily[T any](s *Set, name string, start func() (T, error)) (T, error) {
	once, _ := s.started.LoadOrStore(name, sync.OnceValues(start))
	return once.(func() (T, error))()
}
