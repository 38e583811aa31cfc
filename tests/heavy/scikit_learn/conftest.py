def pytest_configure(config):
    config.addinivalue_line("markers", "thread_unsafe: used by scikit-learn's tests")
