/*
 * label.h - the labels at the end of the ids of PyTorch's tests, such as [gloo], where they meet PyTorch's own files.
 *
 * PyTorch's reports and lists have no label in a test's name. The caller frees what these return.
 */
#pragma once

/* A pattern for run_test.py's name of one pass of a file, such as dist-gloo-init-env. Its group is the backend. */
#define BACKEND_PASS "dist-(gloo|nccl|mpi|ucc|xccl|\\w+(?=-init-(?:env|file)))(?:-init-\\w+)?"

/* The id that a campaign gives this test in that pass. */
char *label_add_backend(const char *nodeid, const char *pass);

/* The test's name as PyTorch's lists of slow and of disabled tests spell it. */
char *label_plain_name(const char *nodeid);
