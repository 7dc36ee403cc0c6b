# Break a cluster, and get it back. The snapshot is taken as soon as the cluster is Ready.
#
#   kubectl apply -f examples/exam-drill.yaml
#   kubectl wait --for=condition=Ready labsnapshot/drill-clean --timeout=30m
#
# Now log in and break it, say with `sudo rm /etc/kubernetes/manifests/etcd.yaml`. To start over, with a new id each time:
#
#   kubectl patch labcluster drill --type=merge -p '{"spec": {"restore": {"snapshot": "drill-clean", "id": "try-1"}}}'
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {name: drill}
spec:
  recovery: Manual    # what you break stays broken
---
apiVersion: labcluster.dev/v1alpha1
kind: LabSnapshot
metadata: {name: drill-clean}
spec: {cluster: drill}
