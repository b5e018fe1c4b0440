# The papers' own figures, and the tables in which ours stand beside them.
#   first:  Desplanques and Demuynck, Cross-lingual Speech Emotion Recognition through Factor Analysis
#   second: Heracleous, Yasuda and Yoneyama, Multilingual Speech Emotion Recognition on Japanese, English, and German

# Accuracy, pooled: system -> task -> figure.
first:
  ef-gb:
    emodb7: 82.8
    emodb4: 90.5
    iemocap4: 55.2
    iemocap4-to-emodb4: 81.4
    emodb4-to-iemocap4: 48.4
    iemocap4-oracle: 70.7
    iemocap4-context: 61.5
    iemocap4-impro: 61.4
    iemocap4-script: 51.0
    iemocap4-impro-oracle: 73.1
    iemocap4-script-oracle: 65.9
  ef-elm: {emodb7: 81.3, iemocap4: 55.4}
  smile-elm200: {emodb7: 83.2, emodb4: 90.3, iemocap4: 54.8, iemocap4-to-emodb4: 51.9, emodb4-to-iemocap4: 38.9}
  smile-elm20: {emodb4: 88.5, iemocap4: 51.3, iemocap4-to-emodb4: 61.0, emodb4-to-iemocap4: 40.9}
  fusion-elm: {emodb7: 85.6, iemocap4: 56.1}

# Its columns, in its order. Its Japanese corpus is private: figures on it are marked as another corpus's.
second_columns: [japanese, ravdess4-split, emodb4-split]
japanese_tasks: [japanese4-split, jtes4-split, jvnv6-split, jvnv3-split]
# Mean recall. The twolevel systems have the figures of the ivector systems.
second:
  ivector-mfcc-plda: [85.2, 77.3, 91.7]
  ivector-mfcc-crf: [79.4, 87.5, 90.0]
  ivector-mfcc-svm: [82.8, 80.5, 91.3]
  ivector-mfcc-dnn: [90.6, 68.3, 85.2]
  ivector-mfcc-cnn: [90.2, 71.0, 88.7]
  ivector-plda: [87.6, 90.9, 91.7]
  ivector-crf: [88.8, 93.8, 95.0]
  ivector-svm: [90.9, 93.0, 95.0]
  ivector-dnn: [83.7, 76.2, 82.7]
  ivector-cnn: [88.8, 77.1, 84.5]
  universal-plda: [75.3, 68.2, 82.1]
  universal-crf: [80.9, 73.4, 78.8]
  universal-svm: [76.9, 71.9, 76.3]
second_eer:
  universal-plda: [22.6, 22.6, 17.5]
  universal-crf: [17.6, 22.9, 17.5]
  universal-svm: [22.5, 26.8, 20.4]
# Tables 3 to 5: for each column, neutral, happy, angry, sad and the mean.
second_recall:
  crf: [[85.0, 83.8, 88.8, 97.5, 88.8], [87.5, 100.0, 96.9, 90.6, 93.8], [100.0, 95.0, 85.0, 100.0, 95.0]]
  svm: [[92.5, 70.0, 81.3, 87.5, 82.8], [84.4, 100.0, 93.8, 87.5, 91.4], [95.0, 95.0, 90.0, 100.0, 95.0]]
  plda: [[72.8, 86.4, 90.1, 91.4, 85.2], [93.9, 90.9, 97.0, 78.8, 90.2], [95.2, 81.0, 85.7, 95.2, 89.3]]

# A table's columns are the recipe's tasks that match `tasks`, a regular expression.
tables:
  - name: first-table-1
    title: "First paper, Table 1: accuracy, pooled"
    tasks: emodb7|ravdess8|iemocap4|jtes4|jvnv6|japanese4
    systems: [smile-elm200, ef-gb, ef-elm, fusion-elm, ef-jfa]
    measure: accuracy
    note: &selection >-
      The paper chose its 70 openSMILE features on the evaluation sets; ours are chosen inside each training fold.
  - name: first-table-2-intra
    title: "First paper, Table 2, within a corpus: accuracy on four emotions, pooled"
    tasks: '[a-z_]+[34]'
    systems: [smile-elm200, smile-elm20, ef-gb, fusion-elm, ef-jfa]
    measure: accuracy
    note: *selection
  - name: first-table-2-cross
    title: "First paper, Table 2, across corpora: accuracy, pooled"
    tasks: .*-to-.*
    systems: [smile-elm200, smile-elm20, ef-gb, fusion-elm, ef-jfa]
    measure: accuracy
    note: *selection
  - name: first-table-2-loss
    title: "First paper, section 3.4: relative loss against training on the test corpus, pooled"
    tasks: .*-to-.*
    systems: [smile-elm200, smile-elm20, ef-gb, fusion-elm, ef-jfa]
    measure: relative_loss
    note: The paper's losses are worked out from its Table 2.
  - name: first-table-3
    title: "First paper, Table 3 and section 3.5: accuracy, pooled"
    tasks: iemocap4(-impro|-script)?(-oracle|-context)?
    systems: [ef-gb]
    measure: accuracy
    note: Oracle segmentation uses the test labels by design.
  - name: second-table-1
    title: "Second paper, Table 1: mean recall, MFCC i-vectors, no speaker normalisation"
    tasks: &four '([a-z_]+[34]|jvnv6)(-split)?'
    systems: [ivector-mfcc-plda, ivector-mfcc-crf, ivector-mfcc-svm, ivector-mfcc-dnn, ivector-mfcc-cnn]
    measure: uar
    note: &splits >-
      Tasks that end in -split share speakers between training and test (mean ± standard deviation of the splits);
      the others test on unseen speakers.
  - name: second-table-2
    title: "Second paper, Table 2: mean recall, MFCC and SDC i-vectors, no speaker normalisation"
    tasks: *four
    systems: [ivector-plda, ivector-crf, ivector-svm, ivector-dnn, ivector-cnn]
    measure: uar
    note: *splits
  - {name: second-table-3, title: "Second paper, Table 3: recall by emotion, CRF", tasks: *four,
     systems: [ivector-crf], measure: recall, note: *splits}
  - {name: second-table-4, title: "Second paper, Table 4: recall by emotion, SVM", tasks: *four,
     systems: [ivector-svm], measure: recall, note: &disagree "The paper's means here disagree with its Table 2."}
  - {name: second-table-5, title: "Second paper, Table 5: recall by emotion, PLDA", tasks: *four,
     systems: [ivector-plda], measure: recall, note: *disagree}
  - name: second-table-6
    title: "Second paper, Table 6: mean recall of the universal model"
    tasks: *four
    systems: [universal-plda, universal-crf, universal-svm]
    measure: uar
    note: *splits
  - name: second-table-7
    title: "Second paper, Table 7: equal error rate of the universal model"
    tasks: *four
    systems: [universal-plda, universal-crf, universal-svm]
    measure: eer
    note: Every recording is a trial for every emotion.
  - name: second-language
    title: "Second paper, section 3.1: language identification, mean recall"
    tasks: lid.*
    systems: [ivector-plda, ivector-crf, ivector-svm, ivector-dnn, ivector-cnn]
    measure: uar
    note: >-
      Among its three corpora the paper reports 98.8 for PLDA, and nearly always 100 otherwise. With one corpus a
      language, that may only recognise the studio; lid-commonvoice has no such cue.
