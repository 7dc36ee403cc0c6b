# One prepared cluster, and a running copy for each seat. The copies wait for the snapshot, and hibernate after class.
# They share their keys, so they keep students from each other's mistakes and not from each other.
#
#   kubectl get secret seat-1-kubeconfig -o jsonpath='{.data.value}' | base64 -d
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {name: lesson}
spec:
  workers: {replicas: 1}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabSnapshot
metadata: {name: lesson}
spec: {cluster: lesson}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {name: seat-1}
spec: {fromSnapshot: lesson, recovery: Manual, ttl: {after: 4h}}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {name: seat-2}
spec: {fromSnapshot: lesson, recovery: Manual, ttl: {after: 4h}}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {name: seat-3}
spec: {fromSnapshot: lesson, recovery: Manual, ttl: {after: 4h}}
