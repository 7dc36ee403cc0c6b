# A fresh cluster for each CI job, from the snapshot of examples/classroom.yaml or one of your own:
#
#   lab=$(kubectl create -f examples/ci-job.yaml -o jsonpath='{.metadata.name}')
#   kubectl wait --for=condition=Ready "labcluster/$lab" --timeout=5m
#   kubectl get secret "$lab-kubeconfig" -o jsonpath='{.data.value}' | base64 -d > kubeconfig
#   KUBECONFIG=kubeconfig make test
#   kubectl delete "labcluster/$lab"
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {generateName: ci-}
spec:
  fromSnapshot: lesson
  ttl: {after: 1h, action: Delete}    # for a job that is cancelled
