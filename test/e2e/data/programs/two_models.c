/* Runs two linked models, each from eight threads at once, and prints their outputs. */
#include "first.h"
#include "second.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 8, CALLS = 20 };

typedef struct Job {
  tcc_instance_options options;
  float first[FIRST_OUTPUT0_SIZE];
  float second[SECOND_OUTPUT0_SIZE];
  int failed;
} Job;

static float input[FIRST_INPUT_SIZE];

static void *work(void *opaque) {
  Job *job = (Job *)opaque;
  tcc_instance *first = NULL, *second = NULL;
  job->failed = first_create(&job->options, &first) || second_create(&job->options, &second);
  for (int call = 0; call < CALLS; ++call)
    job->failed |= first_run(first, input, job->first) || second_run(second, 1, input, job->second);
  /* One model must refuse the other's instance. */
  job->failed |= first_run(second, input, job->first) != TCC_ERROR_INVALID_ARGUMENT;
  first_destroy(first);
  second_destroy(second);
  return NULL;
}

int main(void) {
  static Job jobs[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < FIRST_INPUT_SIZE; ++i)
    input[i] = (float)(i % 7) - 3;
  for (int i = 0; i < THREADS; ++i) {
    jobs[i].options.size = sizeof(tcc_instance_options);
    jobs[i].options.threads = i % 4;
    pthread_create(&threads[i], NULL, work, &jobs[i]);
  }
  for (int i = 0; i < THREADS; ++i)
    pthread_join(threads[i], NULL);

  for (int i = 0; i < THREADS; ++i) {
    if (jobs[i].failed)
      return 1;
    for (int j = 0; j < FIRST_OUTPUT0_SIZE; ++j)
      printf("%.9g ", jobs[i].first[j]);
    for (int j = 0; j < SECOND_OUTPUT0_SIZE; ++j)
      printf("%.9g ", jobs[i].second[j]);
    printf("\n");
  }
  return 0;
}
